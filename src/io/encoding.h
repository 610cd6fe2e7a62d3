/* UTF-8, in which the library keeps all text from files. */
#ifndef BERTH_IO_ENCODING_H
#define BERTH_IO_ENCODING_H

#include <stdint.h>

#include "io/text_list.h"

/* Writes a character as UTF-8, and returns its 1 to 4 bytes. */
size_t bt_io_encode(uint32_t character, char *bytes);

/* Appends a name as UTF-8. One that is not UTF-8 already is taken for Windows-1252. */
bool bt_io_add_name(text_list *names, const char *name, size_t length);

/* The bytes in the UTF-8 character at the start of `text`, or 0 if there is no valid one. */
size_t bt_io_character_length(const char *text);

#endif
