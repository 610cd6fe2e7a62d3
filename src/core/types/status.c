/* Names the status codes. */
#include "berth/base.h"

const char *berth_status_name(berth_status status) {
    switch (status) {
    case BERTH_OK:
        return "ok";
    case BERTH_ERROR_ARGUMENT:
        return "bad argument";
    case BERTH_ERROR_DATA:
        return "bad data";
    case BERTH_ERROR_NO_DEVICE:
        return "no such device";
    case BERTH_ERROR_UNSUPPORTED:
        return "not supported";
    case BERTH_ERROR_MEMORY:
        return "out of memory";
    case BERTH_ERROR_CANCELLED:
        return "cancelled";
    case BERTH_ERROR_DEVICE:
        return "device failure";
    }
    return "unknown status";
}
