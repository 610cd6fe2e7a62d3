/* What the operating system knows of the GPUs, whether or not any GPU API can reach them. */
#ifndef BERTH_BASE_MACHINE_H
#define BERTH_BASE_MACHINE_H

#include "base/memory.h"

enum { MAX_BUS_GPUS = 32 };

typedef enum { SYSTEM_OTHER, SYSTEM_WSL, SYSTEM_MACOS, SYSTEM_WINDOWS } system_kind;

typedef enum { NODE_USABLE, NODE_MISSING, NODE_DENIED } node_state;

/* A file in /dev. All zeros is one with nothing wrong. */
typedef struct {
    node_state state;
    char path[48];
    char group[48]; /* If it is denied, a group whose members may use it; or "". */
} device_node;

/* A display controller on the PCI bus. */
typedef struct {
    char address[24]; /* Such as "0000:03:00.0". */
    uint32_t vendor;
    char driver[32];       /* The kernel's, or "" if none is bound. */
    device_node node;      /* The first that it needs and that this process cannot use. */
    uint32_t problem_code; /* As Windows' Device Manager shows it, or 0. */
} bus_gpu;

typedef struct {
    system_kind system;
    bus_gpu gpus[MAX_BUS_GPUS]; /* By address. */
    size_t gpu_count;
    device_node render_node; /* The first that is denied, on any bus: a board's GPU is on none. */
    bool has_dxg;            /* Whether Windows shares its GPUs with WSL. */
    const char *const *environment; /* "NAME=value", ending with NULL; or NULL. */
} machine_facts;

/* Reads the files under `root`, which is "" except in tests. It opens no device, so it wakes none.
 * What cannot be read is left out. The environment is borrowed, until it is next changed. */
void bt_machine_inspect(const char *root, machine_facts *facts);

#endif
