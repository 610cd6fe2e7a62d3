/* Child processes on Windows. Each runs berth-bench's own command line again, which gives it the
 * settings, and finds the rest of its assignment in the environment. */
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* It needs windows.h. */
#include <psapi.h>

#undef FAILED /* Berth's programs have one of their own. */
#include "base/files.h"
#include "system.h"

/* A pipe cannot be waited for with a time limit. The child's own clock times its steps. */
enum { POLL_MS = 5 };

/* From here up, an exit code tells of a crash. A child that is killed gets this one. */
static const DWORD first_fault_code = 0xC0000000;

struct process {
    HANDLE handle;
    HANDLE job; /* Closing it kills the process. */
    HANDLE requests;
    HANDLE replies;
    int64_t peak_bytes;
    bool is_peer; /* Its memory is then that of a grandchild, and is not known. */
};

static bool publish(const assignment *task) {
    char *text = assignment_text(task);
    bool is_set = text != NULL && SetEnvironmentVariableA(ASSIGNMENT_VARIABLE, text);
    free(text);
    return is_set;
}

/* A process cannot become another here, so this one waits for the peer, and ends as that did. The
 * model is passed in a variable, whose text cmd.exe never reads as code. */
outcome process_become(const char *command, const char *const arguments[5]) {
    char line[8192];
    if (snprintf(line, sizeof line, "\"%s \"%%BERTH_BENCH_MODEL%%\" %s %s %s\"", command,
                 arguments[1], arguments[2],
                 arguments[3] != NULL ? arguments[3] : "") >= (int)sizeof line) {
        return BAD_INPUT("the command for --peer is too long");
    }
    _putenv_s(ASSIGNMENT_VARIABLE, "");
    _putenv_s("BERTH_BENCH_MODEL", arguments[0]);
    exit(system(line)); /* NOLINT(cert-env33-c): the user's command is to be run by the shell. */
}

static void close_handle(HANDLE *handle) {
    if (*handle != NULL) {
        CloseHandle(*handle);
        *handle = NULL;
    }
}

static void release(process *self) {
    close_handle(&self->requests);
    close_handle(&self->replies);
    close_handle(&self->handle);
    close_handle(&self->job);
    free(self);
}

/* A child that held its siblings' pipes would keep them from seeing their input end, so only its
 * own two ends are inherited. */
static bool launch(process *self, STARTUPINFOA *startup) {
    char program[PATH_BYTES];
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    PROCESS_INFORMATION made = {0};
    self->job = CreateJobObjectA(NULL, NULL);
    bool has_started =
        SetInformationJobObject(self->job, JobObjectExtendedLimitInformation, &limits,
                                sizeof limits) &&
        CreatePipe(&startup->hStdInput, &self->requests, NULL, 0) &&
        CreatePipe(&self->replies, &startup->hStdOutput, NULL, 0) &&
        SetHandleInformation(startup->hStdInput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) &&
        SetHandleInformation(startup->hStdOutput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) &&
        GetModuleFileNameA(NULL, program, sizeof program) < sizeof program &&
        CreateProcessA(program, GetCommandLineA(), NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, NULL,
                       startup, &made);
    self->handle = made.hProcess;
    if (has_started) {
        AssignProcessToJobObject(self->job, self->handle);
        ResumeThread(made.hThread);
    }
    close_handle(&made.hThread);
    return has_started;
}

outcome process_start(const assignment *task, process **started) {
    process *self = calloc(1, sizeof *self);
    if (self == NULL || !publish(task)) {
        free(self);
        return FAILED("out of memory");
    }
    STARTUPINFOA startup = {sizeof startup, .dwFlags = STARTF_USESTDHANDLES,
                            .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    bool has_started = launch(self, &startup);
    DWORD failure = GetLastError();
    close_handle(&startup.hStdInput);
    close_handle(&startup.hStdOutput);
    if (!has_started) {
        release(self);
        return FAILED("cannot start a process: Windows gives error %lu", failure);
    }
    self->is_peer = task->command != NULL;
    *started = self;
    return EXIT_DONE;
}

void process_write(const process *self, const char *text) {
    DWORD written = 0;
    WriteFile(self->requests, text, (DWORD)strlen(text), &written, NULL);
}

reply_status process_read(const process *self, double deadline, char *buffer, size_t *bytes) {
    DWORD count = 0;
    while (PeekNamedPipe(self->replies, NULL, 0, NULL, &count, NULL) && count == 0) {
        if (bt_os_now() >= deadline) {
            return REPLY_LATE;
        }
        Sleep(POLL_MS);
    }
    bool came = ReadFile(self->replies, buffer, (DWORD)*bytes, &count, NULL) && count > 0;
    *bytes = count;
    return came ? REPLY_CAME : REPLY_ENDED;
}

/* No documented call does it, but every version of Windows has these two. */
void process_pause(const process *self, bool paused) {
    LONG(WINAPI * change)(HANDLE) = NULL;
    enum { MAX_MEMBERS = 256 };
    union {
        JOBOBJECT_BASIC_PROCESS_ID_LIST list;
        ULONG_PTR room[MAX_MEMBERS];
    } members = {0};
    QueryInformationJobObject(self->job, JobObjectBasicProcessIdList, &members, sizeof members,
                              NULL);
    bool can = bt_os_find_function(GetModuleHandleA("ntdll.dll"),
                                   paused ? "NtSuspendProcess" : "NtResumeProcess", &change);
    const ULONG_PTR *ids =
        members.room + offsetof(JOBOBJECT_BASIC_PROCESS_ID_LIST, ProcessIdList) / sizeof *ids;
    for (DWORD i = 0; can && i < members.list.NumberOfProcessIdsInList; i++) {
        HANDLE member = OpenProcess(PROCESS_SUSPEND_RESUME, FALSE, (DWORD)ids[i]);
        change(member);
        close_handle(&member);
    }
}

/* Wine can tell only while the process lives. */
static void note_memory(process *self) {
    PROCESS_MEMORY_COUNTERS memory = {sizeof memory};
    if (!self->is_peer && K32GetProcessMemoryInfo(self->handle, &memory, sizeof memory)) {
        self->peak_bytes = max(self->peak_bytes, (int64_t)memory.PeakWorkingSetSize);
    }
}

void process_end_input(process *self) {
    note_memory(self);
    close_handle(&self->requests);
}

process_end process_finish(process *self, double deadline) {
    while (bt_os_now() < deadline && WaitForSingleObject(self->handle, POLL_MS) == WAIT_TIMEOUT) {
    }
    TerminateProcess(self->handle, first_fault_code);
    WaitForSingleObject(self->handle, INFINITE);
    DWORD code = 0;
    GetExitCodeProcess(self->handle, &code);
    note_memory(self);
    int64_t peak_bytes = self->peak_bytes;
    release(self);
    bool faulted = code >= first_fault_code;
    return (process_end){faulted ? -1 : (int)code, faulted ? "it crashed or was killed" : NULL,
                         peak_bytes};
}
