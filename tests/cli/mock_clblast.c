/* A CLBlast whose sgemm reports success and computes nothing. Its callers pass more arguments than
 * these functions name, which C's calling conventions allow. */
#define EXPORTED __attribute__((visibility("default")))

EXPORTED int size_buffer(void) __asm__("CLBlastSGemmTempBufferSize");
EXPORTED int multiply(void) __asm__("CLBlastSgemmWithTempBuffer");
EXPORTED int clear_cache(void) __asm__("CLBlastClearCache");

int size_buffer(void) {
    return 0;
}

int multiply(void) {
    return 0;
}

int clear_cache(void) {
    return 0;
}
