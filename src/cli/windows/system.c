/* The console and its events on Windows. The programs' manifest makes their arguments and their
 * environment UTF-8. */
#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <windows.h>

#undef FAILED /* Berth's programs have one of their own. */
#include "cli/common/system.h"

/* The console outlives the program, so it gets these back. */
static UINT earlier_page;
static DWORD earlier_mode;

static _Atomic(interruption_handler *) told;

static void restore_console(void) {
    SetConsoleOutputCP(earlier_page);
    if (is_terminal(stderr)) {
        SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), earlier_mode);
    }
}

static void finish_printing(void) {
    fflush(NULL);
    restore_console();
}

/* Windows ends the program once this returns from any event but a key's, or after five seconds. */
static BOOL WINAPI note_event(DWORD event) {
    bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    outcome ending = event == CTRL_CLOSE_EVENT ? EXIT_HUNG_UP : EXIT_TERMINATED;
    interruption_handler *handler = told;
    if (handler == NULL || !handler(is_key ? EXIT_INTERRUPTED : ending)) {
        restore_console();
        return FALSE;
    }
    Sleep(is_key ? 0 : INFINITE);
    return TRUE;
}

/* Without a buffer MinGW would hand over a byte at a time, and so break characters apart. */
void prepare_streams(void) {
    enum { BUFFER_BYTES = 64 << 10 };
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    setvbuf(stdout, NULL, _IOFBF, BUFFER_BYTES);
    setvbuf(stderr, NULL, _IOFBF, BUFFER_BYTES);
    earlier_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    if (GetConsoleMode(errors, &earlier_mode)) {
        SetConsoleMode(errors, earlier_mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
    atexit(finish_printing);
    SetConsoleCtrlHandler(note_event, TRUE);
}

/* isatty() would take NUL for one. */
bool is_terminal(FILE *stream) {
    DWORD mode = 0;
    return GetConsoleMode(GetStdHandle(stream == stdout ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE),
                          &mode);
}

int terminal_width(void) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    return GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen) ? screen.dwSize.X : 0;
}

static LONG WINAPI note_exception(EXCEPTION_POINTERS *exception) {
    if (exception->ExceptionRecord->ExceptionCode == EXCEPTION_IN_PAGE_ERROR) {
        _write(_fileno(stderr), LOST_MAPPING_MESSAGE, sizeof LOST_MAPPING_MESSAGE - 1);
        restore_console();
        TerminateProcess(GetCurrentProcess(), EXIT_FAILED);
    }
    return EXCEPTION_CONTINUE_SEARCH;
}

void guard_process(void) {
    SetUnhandledExceptionFilter(note_exception);
}

void handle_interruptions(interruption_handler *handler) {
    told = handler;
}
