/** @file
 * The version, the status codes and the macros that every other header needs.
 */
#ifndef BERTH_BASE_H
#define BERTH_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The version of these headers; berth_version() gives the library's. A program that was built for
 * one version runs with every later one. */
#define BERTH_VERSION "1.1.0"
/** The same as a number to compare: 10000 x major + 100 x minor + patch. */
#define BERTH_VERSION_NUMBER 10100

/** @cond */
#if defined(__GNUC__) && !defined(_WIN32)
#define BERTH_API __attribute__((visibility("default")))
#else
#define BERTH_API
#endif

#ifdef __cplusplus
#define BERTH_BEGIN_DECLARATIONS extern "C" {
#define BERTH_END_DECLARATIONS }
#else
#define BERTH_BEGIN_DECLARATIONS
#define BERTH_END_DECLARATIONS
#endif
/** @endcond */

BERTH_BEGIN_DECLARATIONS

/** How a call ended. Later versions may add codes, so treat any other value as a failure. */
typedef enum berth_status {
    BERTH_OK = 0,
    BERTH_ERROR_ARGUMENT = 1,    /**< An argument, shape or option is wrong. */
    BERTH_ERROR_DATA = 2,        /**< A file or data set is unreadable or holds a bad value. */
    BERTH_ERROR_NO_DEVICE = 3,   /**< The device that was asked for is not there. */
    BERTH_ERROR_UNSUPPORTED = 4, /**< The request makes sense, but is beyond Berth or the device. */
    BERTH_ERROR_MEMORY = 5,      /**< Host or device memory ran out. */
    BERTH_ERROR_DEVICE = 6,      /**< A driver failed, or the device was lost. */
    BERTH_ERROR_CANCELLED = 7    /**< The application asked for the work to end. */
} berth_status;

/** The library's version, such as "1.1.0". The string is static. */
BERTH_API const char *berth_version(void);

/** A few words for a status, such as "out of memory". The string is static. */
BERTH_API const char *berth_status_name(berth_status status);

BERTH_END_DECLARATIONS

#endif
