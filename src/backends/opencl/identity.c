/* Asks an OpenCL driver which card a device is, in each way that its extensions allow, and which
 * compiler it has. */
#include <string.h>

#include "backends/opencl/internal.h"

/* Older headers lack most of these, and the Khronos ones have none of NVIDIA's. */
enum {
    DEVICE_UUID_KHR = 0x106A,
    DEVICE_LUID_VALID_KHR = 0x106C,
    DEVICE_LUID_KHR = 0x106D,
    DEVICE_PCI_BUS_INFO_KHR = 0x410F,
    DEVICE_PCI_BUS_ID_NV = 0x4008,
    DEVICE_PCI_SLOT_ID_NV = 0x4009,
    DEVICE_PCI_DOMAIN_ID_NV = 0x400A,
    DEVICE_TOPOLOGY_AMD = 0x4037,
    TOPOLOGY_TYPE_PCIE_AMD = 1
};

/* Several times the longest list of extensions, which is Intel's. */
enum { EXTENSION_BYTES = 16384 };

#define ASK(name, variable) \
    (cl->GetDeviceInfo(handle, name, sizeof(variable), &(variable), NULL) == CL_SUCCESS)

static void read_standard_address(const opencl_api *cl, cl_device_id handle, card_identity *card) {
    struct {
        cl_uint domain;
        cl_uint bus;
        cl_uint slot;
        cl_uint function;
    } address = {0};
    if (ASK(DEVICE_PCI_BUS_INFO_KHR, address)) {
        bt_card_set_address(card, address.domain, address.bus, address.slot, address.function);
    }
}

/* It has no domain, which is 0 on all but the largest machines. */
static void read_amd_address(const opencl_api *cl, cl_device_id handle, card_identity *card) {
    struct {
        cl_uint type;
        cl_uchar unused[17];
        cl_uchar bus;
        cl_uchar slot;
        cl_uchar function;
    } topology = {0};
    if (ASK(DEVICE_TOPOLOGY_AMD, topology) && topology.type == TOPOLOGY_TYPE_PCIE_AMD) {
        bt_card_set_address(card, 0, topology.bus, topology.slot, topology.function);
    }
}

/* The function is the slot's low three bits. Older drivers do not give the domain. */
static void read_nvidia_address(const opencl_api *cl, cl_device_id handle, card_identity *card) {
    cl_uint domain = 0;
    cl_uint bus = 0;
    cl_uint slot = 0;
    if (ASK(DEVICE_PCI_BUS_ID_NV, bus) && ASK(DEVICE_PCI_SLOT_ID_NV, slot)) {
        bool has_domain = ASK(DEVICE_PCI_DOMAIN_ID_NV, domain);
        bt_card_set_address(card, has_domain ? domain : 0, bus, slot >> 3, slot & 7);
    }
}

static void read_ids(const opencl_api *cl, cl_device_id handle, card_identity *card) {
    uint8_t uuid[16] = {0};
    uint8_t luid[8] = {0};
    cl_bool has_luid = CL_FALSE;
    if (ASK(DEVICE_UUID_KHR, uuid)) {
        bt_card_set_bytes(card, CARD_UUID, uuid);
    }
    if (ASK(DEVICE_LUID_VALID_KHR, has_luid) && has_luid && ASK(DEVICE_LUID_KHR, luid)) {
        bt_card_set_bytes(card, CARD_LUID, luid);
    }
}

card_identity bt_opencl_identify(const opencl_api *cl, cl_device_id handle) {
    /* A later answer replaces an earlier one, so the standard's follows the vendors'. */
    static const struct {
        const char *extension;
        void (*read)(const opencl_api *cl, cl_device_id handle, card_identity *card);
    } queries[] = {
        {"cl_amd_device_attribute_query", read_amd_address},
        {"cl_nv_device_attribute_query", read_nvidia_address},
        {"cl_khr_pci_bus_info", read_standard_address},
        {"cl_khr_device_uuid", read_ids},
    };
    card_identity card = {0};
    char extensions[EXTENSION_BYTES] = "";
    if (ASK(CL_DEVICE_VENDOR_ID, card.vendor) && ASK(CL_DEVICE_EXTENSIONS, extensions)) {
        for (size_t i = 0; i < COUNT_OF(queries); i++) {
            if (strstr(extensions, queries[i].extension) != NULL) {
                queries[i].read(cl, handle, &card);
            }
        }
    }
    return card;
}

uint64_t bt_opencl_compiler_identity(const opencl_api *cl, const opencl_adapter *adapter) {
    static const cl_platform_info of_platform[] = {CL_PLATFORM_NAME, CL_PLATFORM_VERSION};
    static const cl_device_info of_device[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION,
                                               CL_DEVICE_ADDRESS_BITS, CL_DEVICE_EXTENSIONS};
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < COUNT_OF(of_platform); i++) {
        char text[EXTENSION_BYTES] = "";
        cl->GetPlatformInfo(adapter->platform, of_platform[i], sizeof text - 1, text, NULL);
        hash = bt_hash_text(hash, text);
    }
    for (size_t i = 0; i < COUNT_OF(of_device); i++) {
        char text[EXTENSION_BYTES] = "";
        cl->GetDeviceInfo(adapter->handle, of_device[i], sizeof text - 1, text, NULL);
        hash = bt_hash_text(hash, text);
    }
    return hash;
}
