/* Locales and encodings on POSIX systems. */
#include "base/locales.h"

#include <errno.h>
#include <iconv.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "base/files.h"

/* glibc, musl and macOS allocate nothing for the C locale, and so cannot fail to give it. */
locale_switch bt_enter_c_locale(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return (locale_switch){plain == (locale_t)0 ? plain : uselocale(plain)};
}

void bt_leave_c_locale(locale_switch entered) {
    if (entered.earlier != NULL) {
        freelocale(uselocale(entered.earlier));
    }
}

short_text bt_errno_text(void) {
    short_text cause = {"unknown error"};
    strerror_r(errno, cause.text, sizeof cause.text);
    return cause;
}

/* glibc loads each converter from a file, and calls the name unknown if it lacks a descriptor or
 * the memory for that. */
static int true_cause(void) {
    enum { LARGEST_CONVERTER_BYTES = 1 << 20 }; /* Those for Chinese have about half of this. */
    int file = bt_file_open("/", OPEN_READ);
    if (file == NO_FILE && (errno == EMFILE || errno == ENFILE)) {
        return errno;
    }
    bt_file_close(file);
    void *volatile memory = malloc(LARGEST_CONVERTER_BYTES);
    bool has_memory = memory != NULL;
    free(memory);
    return has_memory ? EINVAL : ENOMEM;
}

os_converter *bt_converter_open(const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter != -1) {
        return (os_converter *)converter;
    }
    errno = errno == EINVAL ? true_cause() : errno;
    return NULL;
}

void bt_converter_close(os_converter *converter) {
    if (converter != NULL) {
        iconv_close((iconv_t)converter);
    }
}

int bt_converter_run(os_converter *converter, char **bytes, size_t *count, char **text,
                     size_t *room) {
    return iconv((iconv_t)converter, bytes, count, text, room) == (size_t)-1 ? errno : 0;
}
