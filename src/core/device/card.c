/* Writes and compares the keys by which drivers know a card. */
#include "core/device/card.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *prefix;
    size_t bytes;
} formats[CARD_KEY_COUNT] = {
    [CARD_PCI] = {"pci ", 0},
    [CARD_LUID] = {"luid ", 8},
    [CARD_UUID] = {"uuid ", 16},
};

static bool knows(const card_identity *self, card_key key) {
    return self->keys[key][0] != '\0';
}

void bt_card_set_address(card_identity *self, uint32_t domain, uint32_t bus, uint32_t slot,
                         uint32_t function) {
    if ((domain | bus | slot | function) != 0) {
        snprintf(self->keys[CARD_PCI], sizeof self->keys[CARD_PCI], "%s%04x:%02x:%02x.%x",
                 formats[CARD_PCI].prefix, domain, bus, slot, function);
    }
}

void bt_card_set_bytes(card_identity *self, card_key key, const uint8_t *bytes) {
    static const uint8_t zeros[16];
    if (memcmp(bytes, zeros, formats[key].bytes) != 0) {
        snprintf(self->keys[key], sizeof self->keys[key], "%s", formats[key].prefix);
        for (size_t i = 0; i < formats[key].bytes; i++) {
            bt_text_append(self->keys[key], sizeof self->keys[key], "%02x", bytes[i]);
        }
    }
}

bool bt_card_is_at(const card_identity *self, const char *address) {
    return knows(self, CARD_PCI) &&
           strcmp(self->keys[CARD_PCI] + strlen(formats[CARD_PCI].prefix), address) == 0;
}

bool bt_card_matches(const card_identity *a, const card_identity *b) {
    for (card_key key = 0; key < CARD_KEY_COUNT; key++) {
        if (knows(a, key) && knows(b, key)) {
            return strcmp(a->keys[key], b->keys[key]) == 0;
        }
    }
    return false;
}

bool bt_card_learn(card_identity *self, const card_identity *other) {
    if (!bt_card_matches(self, other)) {
        return false;
    }
    bool learned = false;
    for (card_key key = 0; key < CARD_KEY_COUNT; key++) {
        if (!knows(self, key) && knows(other, key)) {
            memcpy(self->keys[key], other->keys[key], sizeof self->keys[key]);
            learned = true;
        }
    }
    return learned;
}

const char *bt_card_text(const card_identity *self) {
    for (card_key key = 0; key < CARD_KEY_COUNT; key++) {
        if (knows(self, key)) {
            return self->keys[key];
        }
    }
    return "";
}
