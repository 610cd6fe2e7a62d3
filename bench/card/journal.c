/* Writes the file of results. */
#include "journal.h"

#include <errno.h>
#include <string.h>

#include "base/mapping.h"

outcome journal_open(journal *self, const char *path) {
    *self = (journal){path, open_stream(path, OPEN_OVERWRITE), .table_start = -1};
    if (self->file == NULL) {
        return BAD_INPUT("cannot write %s: %s", path, strerror(errno));
    }
    self->is_regular = bt_file_inspect(fileno(self->file)).kind == PATH_FILE;
    return EXIT_DONE;
}

static void drop_table(journal *self) {
    if (self->table_start >= 0 && bt_file_resize(fileno(self->file), self->table_start)) {
        bt_stream_seek(self->file, self->table_start);
    }
    self->table_start = -1;
}

void journal_begin(journal *self, const char *format, ...) {
    drop_table(self);
    va_list arguments;
    va_start(arguments, format);
    fputs("\n######## ", self->file);
    vfprintf(self->file, format, arguments);
    fputc('\n', self->file);
    va_end(arguments);
}

void copy_file(const char *path, FILE *to) {
    FILE *from = open_stream(path, OPEN_READ);
    if (from == NULL) {
        return;
    }
    char buffer[BUFSIZ];
    for (size_t bytes = 0; (bytes = fread(buffer, 1, sizeof buffer, from)) > 0;) {
        fwrite(buffer, 1, bytes, to);
    }
    fclose(from);
}

static void print_words(const words *list, FILE *file) {
    for (const char *next = NULL; (next = words_next(list, next)) != NULL;) {
        fprintf(file, strchr(next, ' ') != NULL ? " '%s'" : " %s", next);
    }
}

void journal_add(journal *self, const char *part, const job *done) {
    journal_begin(self, "%s: %s on %s", part, done->title, done->column);
    fputc('$', self->file);
    print_words(&done->variables, self->file);
    print_words(&done->arguments, self->file);
    fputc('\n', self->file);
    copy_file(done->log_path, self->file);
    if (done->answers) {
        copy_file(done->answer_path, self->file);
    }
    fprintf(self->file, "-- %s after %.1f s%s%s\n", job_state_name(done->state), done->seconds,
            done->problem[0] != '\0' ? ": " : "", done->problem);
}

void journal_show(journal *self, const sheet *table, bool is_final) {
    if (self->is_regular || is_final) {
        drop_table(self);
        int64_t start = self->is_regular ? ftell(self->file) : -1;
        journal_begin(self, "summary\n");
        sheet_print(table, self->file);
        self->table_start = start;
    }
    fflush(self->file);
    bt_file_sync(fileno(self->file));
}

outcome journal_close(journal *self) {
    if (self->file == NULL) {
        return EXIT_DONE;
    }
    bool failed = ferror(self->file) != 0;
    failed |= fclose(self->file) != 0;
    return failed ? FAILED("cannot write all of %s", self->path) : EXIT_DONE;
}
