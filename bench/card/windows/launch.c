/* Each job's process is in one of Windows' job objects, which holds all that it starts. */
#include <stdatomic.h>
#include <string.h>
#include <windows.h>

#undef FAILED /* Berth's programs have one of their own. */
#include "card/launch.h"
#include "card/runner.h"
#include "cli/common/system.h"

/* Quoting at most doubles a word, and adds three bytes to it. */
enum { LINE_BYTES = 4 * WORDS_BYTES + 1 };

/* From here up, an exit code tells of a crash. */
static const DWORD first_fault_code = 0xC0000000;

static atomic_int caught;

static bool note(outcome cause) {
    caught = cause;
    return true;
}

void launch_catch_interruptions(void) {
    handle_interruptions(note);
}

outcome launch_interruption(void) {
    return (outcome)caught;
}

/* A backslash is an escape only in a run that ends at a quote. */
static void join_words(const words *list, char line[LINE_BYTES]) {
    for (const char *word = NULL; (word = words_next(list, word)) != NULL;) {
        *line++ = '"';
        for (const char *next = word; *next != '\0'; *line++ = *next++) {
            char after = next[strspn(next, "\\")];
            if (after == '"' || after == '\0') {
                *line++ = '\\';
            }
        }
        *line++ = '"';
        *line++ = ' ';
    }
    *line = '\0';
}

static HANDLE open_inherited(const char *path, DWORD access) {
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    return CreateFileA(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                       &inherited, OPEN_ALWAYS, 0, NULL);
}

static bool set_variable(const char *name, const char *value) {
    return SetEnvironmentVariableA(name, value) || value == NULL;
}

/* It takes this process's environment, which is changed for the moment. */
static bool create_process(const card_run *run, const job *self, PROCESS_INFORMATION *made) {
    static char line[LINE_BYTES];
    join_words(&self->arguments, line);
    STARTUPINFOA startup = {
        sizeof startup, .dwFlags = STARTF_USESTDHANDLES,
        .hStdInput = open_inherited("NUL", GENERIC_READ),
        .hStdOutput = open_inherited(self->answers ? self->answer_path : self->log_path,
                                     FILE_APPEND_DATA | SYNCHRONIZE),
        .hStdError = open_inherited(self->log_path, FILE_APPEND_DATA | SYNCHRONIZE)};
    wchar_t *own = GetEnvironmentStringsW();
    bool created =
        runner_set_variables(run, self, set_variable) &&
        CreateProcessA(NULL, line, NULL, NULL, TRUE, CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP,
                       NULL, NULL, &startup, made);
    DWORD failure = GetLastError();
    SetEnvironmentStringsW(own);
    FreeEnvironmentStringsW(own);
    CloseHandle(startup.hStdInput);
    CloseHandle(startup.hStdOutput);
    CloseHandle(startup.hStdError);
    SetLastError(failure);
    return created;
}

void launch_start(const card_run *run, job *self) {
    PROCESS_INFORMATION made = {0};
    if (!create_process(run, self, &made)) {
        self->exit_code = CANNOT_START;
        job_end(self, JOB_FAILED, "cannot start %s: Windows gives error %lu", self->arguments.text,
                GetLastError());
        return;
    }
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    self->handle = made.hProcess;
    self->family = CreateJobObjectA(NULL, NULL);
    SetInformationJobObject(self->family, JobObjectExtendedLimitInformation, &limits,
                            sizeof limits);
    AssignProcessToJobObject(self->family, self->handle);
    ResumeThread(made.hThread);
    CloseHandle(made.hThread);
}

bool launch_has_ended(const job *self) {
    return WaitForSingleObject(self->handle, 0) != WAIT_TIMEOUT;
}

void launch_stop(const job *self, bool by_force) {
    (void)by_force;
    TerminateJobObject(self->family, EXIT_TERMINATED);
}

process_end launch_collect(const job *self) {
    DWORD code = first_fault_code;
    GetExitCodeProcess(self->handle, &code);
    CloseHandle(self->handle);
    CloseHandle(self->family);
    return code >= first_fault_code ? (process_end){-1, "it crashed"} : (process_end){(int)code};
}
