/* What the system knows of languages: the C locale, its own messages, and encodings of text. */
#ifndef BERTH_BASE_LOCALES_H
#define BERTH_BASE_LOCALES_H

#include "base/memory.h"

/* What a thread had before. */
typedef struct {
    void *earlier;
    int mode;
} locale_switch;

/* Between these, this thread reads and writes numbers as C does, whatever the application chose. */
locale_switch bt_enter_c_locale(void);
void bt_leave_c_locale(locale_switch entered);

/* What errno means. */
short_text bt_errno_text(void);

/* Turns text in some encoding into UTF-8. */
typedef struct os_converter os_converter;

/* Returns NULL with the cause in errno, which is EINVAL if the system lacks that encoding. */
os_converter *bt_converter_open(const char *encoding);
void bt_converter_close(os_converter *converter);

/* Converts whole characters, and moves both pointers past them. It returns 0 once all are taken, or
 * else what stopped it: E2BIG for a lack of room, EINVAL for a character that is cut short, and
 * EILSEQ for one that is not valid. If `bytes` is NULL, it writes what it was holding back. */
int bt_converter_run(os_converter *converter, char **bytes, size_t *count, char **text,
                     size_t *room);

#endif
