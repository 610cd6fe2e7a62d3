/* Finds which way up a picture is, with libexif. */
#include <errno.h>
#include <libexif/exif-data.h>
#include <libexif/exif-utils.h>

#include "io/images/image.h"

/* The second directory is the thumbnail's, and may have an orientation of its own. */
static uint32_t find_orientation(ExifData *exif) {
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry == NULL || entry->data == NULL || entry->components != 1) {
        return 0;
    }
    ExifByteOrder order = exif_data_get_byte_order(exif);
    if (entry->format == EXIF_FORMAT_SHORT) {
        return exif_get_short(entry->data, order);
    }
    return entry->format == EXIF_FORMAT_LONG ? exif_get_long(entry->data, order) : 0;
}

berth_status bt_picture_read_exif(picture *self, const uint8_t *block, size_t bytes) {
    /* By Exif's number for each. */
    static const orientation orientations[] = {
        [2] = {.mirrored = true},
        [3] = {.mirrored = true, .flipped = true},
        [4] = {.flipped = true},
        [5] = {.transposed = true},
        [6] = {.transposed = true, .flipped = true},
        [7] = {.transposed = true, .mirrored = true, .flipped = true},
        [8] = {.transposed = true, .mirrored = true}};
    ExifData *exif = exif_data_new();
    if (exif == NULL) {
        return FAIL_ALLOCATION(self);
    }
    exif_data_unset_option(exif, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION); /* It makes up tags. */
    errno = 0;
    exif_data_load_data(exif, block, (unsigned)bytes);
    bool ran_out = errno == ENOMEM; /* libexif leaves out what it has no memory for. */
    uint32_t number = find_orientation(exif);
    exif_data_unref(exif);
    self->orientation = orientations[number < COUNT_OF(orientations) ? number : 0];
    return number == 0 && ran_out ? FAIL_ALLOCATION(self) : BERTH_OK;
}
