/* Tells when two devices are one card, seen through two APIs or drivers. */
#ifndef BERTH_CORE_DEVICE_CARD_H
#define BERTH_CORE_DEVICE_CARD_H

#include "base/memory.h"

/* The most trusted first: two drivers may make up different UUIDs for one card. */
typedef enum { CARD_PCI, CARD_LUID, CARD_UUID, CARD_KEY_COUNT } card_key;

/* All that one driver knows of which card a device is. All zeros is nothing. */
typedef struct {
    uint32_t vendor;               /* The maker's PCI number. */
    char keys[CARD_KEY_COUNT][40]; /* Such as "pci 0000:03:00.0", or "". */
} card_identity;

/* Both ignore zeros, which is what drivers give when they do not know. A LUID has 8 bytes, and a
 * UUID has 16. */
void bt_card_set_address(card_identity *self, uint32_t domain, uint32_t bus, uint32_t slot,
                         uint32_t function);
void bt_card_set_bytes(card_identity *self, card_key key, const uint8_t *bytes);

/* Whether it is at an address written as in sysfs. */
bool bt_card_is_at(const card_identity *self, const char *address);

/* The best key that both have decides. Without one they are not known to be one card. */
bool bt_card_matches(const card_identity *a, const card_identity *b);

/* Takes the keys that it lacks from a matching identity, and says whether there were any. */
bool bt_card_learn(card_identity *self, const card_identity *other);

/* Its best key, or "". */
const char *bt_card_text(const card_identity *self);

#endif
