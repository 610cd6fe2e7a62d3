/* Starts a peer's process, and talks to it through two pipes. */
#include "peer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

/* Opens a pipe, keeps one end as a stream, and gives the other for the child. */
static FILE *open_pipe(const char *mode, int *childs_end) {
    int ends[2];
    if (pipe(ends) != 0) {
        return NULL;
    }
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    int own = mode[0] == 'r' ? 0 : 1;
    *childs_end = ends[1 - own];
    FILE *stream = fdopen(ends[own], mode);
    if (stream == NULL) {
        close(ends[own]);
    }
    return stream;
}

/* Returns 0 or an errno. */
static int spawn(peer *self, char *script) {
    int input = -1;
    int output = -1;
    self->requests = open_pipe("w", &input);
    self->replies = open_pipe("r", &output);
    int failure = self->requests == NULL || self->replies == NULL ? errno : 0;
    posix_spawn_file_actions_t actions;
    if (failure == 0 && (failure = posix_spawn_file_actions_init(&actions)) == 0) {
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
        char *const arguments[] = {"sh", "-c", script, NULL};
        failure = posix_spawn(&self->process, "/bin/sh", &actions, NULL, arguments, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    close(input);
    close(output);
    return failure;
}

static outcome read_reply(const peer *self, char *line, size_t size) {
    if (fgets(line, (int)size, self->replies) == NULL) {
        return FAILED("the peer \"%s\" ended without answering", self->command);
    }
    line[strcspn(line, "\r\n")] = '\0';
    return EXIT_DONE;
}

outcome start_peer(peer *self, const char *model, int64_t batch_size, int64_t threads, char *name,
                   size_t name_size) {
    char script[8192];
    int length = snprintf(script, sizeof script, "%s %s %" PRId64 " %" PRId64, self->command, model,
                          batch_size, threads);
    if (length >= (int)sizeof script) {
        return BAD_INPUT("the command for --peer is too long");
    }
    signal(SIGPIPE, SIG_IGN); /* A peer that has ended is reported when its reply is missed. */
    int failure = spawn(self, script);
    if (failure != 0) {
        return FAILED("cannot start the peer: %s", strerror(failure));
    }
    char line[1024];
    STEP(read_reply(self, line, sizeof line));
    snprintf(name, name_size, "%s", line);
    return EXIT_DONE;
}

outcome time_peer(peer *self, int64_t steps, double *step_ms) {
    fprintf(self->requests, "%" PRId64 "\n", steps);
    fflush(self->requests);
    char line[256];
    STEP(read_reply(self, line, sizeof line));
    char *end = NULL;
    *step_ms = strtod(line, &end);
    if (*end != '\0' || !isfinite(*step_ms) || *step_ms <= 0) {
        return FAILED("the peer \"%s\" answered \"%s\", which is not a time", self->command, line);
    }
    return EXIT_DONE;
}

void stop_peer(peer *self) {
    if (self->requests != NULL) {
        fclose(self->requests);
    }
    if (self->replies != NULL) {
        fclose(self->replies);
    }
    if (self->process > 0) {
        waitpid(self->process, NULL, 0);
    }
}
