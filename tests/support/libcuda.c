/* A stand-in for the NVIDIA driver's library. The FAKE_* variables say how it behaves. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }
static int is(const char *fault) { return getenv("FAKE_FAULT") && !strcmp(getenv("FAKE_FAULT"), fault); }
static int current;

int cuDriverGetVersion(int *level) { *level = setting("FAKE_LEVEL"); return 0; }
int cuGetErrorName(int status, const char **name) { *name = "CUDA_ERROR_OF_THE_TEST"; return 0; }
int cuDeviceGetCount(int *count) { *count = setting("FAKE_GPUS"); return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Card %d", device); return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { current = device; return is("full") ? 2 : 0; }
int cuCtxSetCurrent(void *context) { return 0; }
int cuModuleUnload(void *module) { return 0; }
int cuMemGetInfo_v2(size_t *available, size_t *total) { *available = *total = (size_t)8 << 30; return 0; }

int cuInit(int flags) {
    if (is("hang")) pause();
    if (is("crash")) raise(SIGKILL);
    return is("mismatch") ? 803 : setting("FAKE_GPUS") ? 0 : 100;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    char name[32];
    sprintf(name, "FAKE_GPU_%d", device);
    *value = attribute == 75 ? setting(name) / 10 : setting(name) % 10;
    return 0;
}

/* Logs the process, the device and the size that the fatbin's own header gives. */
int cuModuleLoadData(void **module, const char *image) {
    if (is("jit-crash")) raise(SIGKILL);
    if (is("jit-error")) return 218;
    if (memcmp(image, "\x50\xed\x55\xba", 4)) return 200;
    FILE *log = fopen(getenv("FAKE_LOG"), "a");
    fprintf(log, "%d %d %ld\n", getpid(), current, 16 + *(const long *)(image + 8));
    fclose(log);
    usleep(50000);
    return 0;
}
