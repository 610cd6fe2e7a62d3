/* Child processes on Windows. Each runs berth-bench's own command line again, which gives it the
 * settings, and finds the rest of its assignment in the environment. */
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* It needs windows.h. */
#include <psapi.h>

#undef FAILED /* Berth's programs have one of their own. */
#include "system.h"

/* A pipe cannot be waited for with a time limit. The child's own clock times its steps. */
enum { POLL_MS = 5 };

/* From here up, an exit code tells of a crash. A child that is killed gets this one. */
static const DWORD first_fault_code = 0xC0000000;

static const char variable[] = "BERTH_BENCH_ASSIGNMENT";
static const char format[] = "{si s{ss sI} s{ss ss} sb s[III i]}";

struct process {
    HANDLE handle;
    HANDLE job; /* Closing it kills the process. */
    HANDLE requests;
    HANDLE replies;
};

static bool publish(const assignment *task) {
    const bench_job job = task->job != NULL ? *task->job : (bench_job){""};
    const bench_device device = task->device != NULL ? *task->device : (bench_device){"", ""};
    json_t *value =
        json_pack(format, "duty", (int)task->kind, "job", "model", job.model, "batch_size",
                  (json_int_t)job.batch_size, "device", "id", device.id, "kind", device.kind,
                  "renews", task->renews, "shape", (json_int_t)task->shape.m,
                  (json_int_t)task->shape.n, (json_int_t)task->shape.k, (int)task->shape.transpose);
    char *text = json_dumps(value, JSON_ENSURE_ASCII);
    bool is_set = text != NULL && SetEnvironmentVariableA(variable, text);
    free(text);
    json_decref(value);
    return is_set;
}

bool process_resume(const bench_settings *settings, outcome *result) {
    *result = EXIT_DONE;
    const char *text = getenv(variable);
    if (text == NULL) {
        return false;
    }
    json_t *value = json_loads(text, 0, NULL);
    bench_job job = {0};
    bench_device device = {0};
    product_shape shape = {0};
    int kind = -1;
    int renews = 0;
    int transpose = 0;
    bool is_whole =
        json_unpack(value, format, "duty", &kind, "job", "model", &job.model, "batch_size",
                    &job.batch_size, "device", "id", &device.id, "kind", &device.kind, "renews",
                    &renews, "shape", &shape.m, &shape.n, &shape.k, &transpose) == 0;
    shape.transpose = (berth_transpose)transpose;
    *result =
        is_whole && kind >= 0 && kind < DUTY_COUNT
            ? carry_out(&(assignment){(duty)kind, settings, &job, &device, renews, .shape = shape})
            : BAD_INPUT("%s is berth-bench's own; unset it", variable);
    json_decref(value);
    return true;
}

outcome process_become(const char *command, const char *const arguments[5]) {
    (void)command;
    (void)arguments;
    return BAD_INPUT("--peer needs a POSIX shell, and so does not work on Windows");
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
    char program[MAX_PATH];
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
        CreateProcessA(program, GetCommandLineA(), NULL, NULL, TRUE, 0, NULL, NULL, startup, &made);
    self->handle = made.hProcess;
    close_handle(&made.hThread);
    if (has_started) {
        AssignProcessToJobObject(self->job, self->handle);
    }
    return has_started;
}

outcome process_start(const assignment *task, process **started) {
    if (task->command != NULL) {
        return process_become(task->command, (const char *[5]){NULL});
    }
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
    if (bt_os_find_function(GetModuleHandleA("ntdll.dll"),
                            paused ? "NtSuspendProcess" : "NtResumeProcess", &change)) {
        change(self->handle);
    }
}

void process_end_input(process *self) {
    close_handle(&self->requests);
}

process_end process_finish(process *self, double deadline) {
    while (bt_os_now() < deadline && WaitForSingleObject(self->handle, POLL_MS) == WAIT_TIMEOUT) {
    }
    TerminateProcess(self->handle, first_fault_code);
    WaitForSingleObject(self->handle, INFINITE);
    DWORD code = 0;
    GetExitCodeProcess(self->handle, &code);
    PROCESS_MEMORY_COUNTERS memory = {sizeof memory};
    K32GetProcessMemoryInfo(self->handle, &memory, sizeof memory);
    release(self);
    bool faulted = code >= first_fault_code;
    return (process_end){faulted ? -1 : (int)code, faulted ? "it crashed or was killed" : NULL,
                         (int64_t)memory.PeakWorkingSetSize};
}
