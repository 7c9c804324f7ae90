// Preloaded, makes a program see pages of PAGE bytes, and stops it if it maps or protects at any other boundary.
// QEMU only has the pages of its host.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t whole(size_t bytes) { return (bytes + PAGE - 1) / PAGE * PAGE; }

static size_t aligned(size_t place) {
  if (place % PAGE) abort();
  return place;
}

long sysconf(int name) {
  long (*real)(int) = dlsym(RTLD_NEXT, "sysconf");
  return name == _SC_PAGESIZE ? PAGE : real(name);
}

void *mmap(void *at, size_t bytes, int access, int flags, int file, off_t offset) {
  if (!(flags & MAP_FIXED)) {
    long room = syscall(SYS_mmap, 0L, whole(bytes) + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    if (room == -1) return MAP_FAILED;
    at = (void *)whole(room);
  }
  return (void *)syscall(SYS_mmap, aligned((size_t)at), whole(bytes), access, flags | MAP_FIXED, file, aligned(offset));
}

void *mmap64(void *, size_t, int, int, int, off_t) __attribute__((alias("mmap")));

int mprotect(void *at, size_t bytes, int access) {
  return syscall(SYS_mprotect, aligned((size_t)at), whole(bytes), access);
}

int munmap(void *at, size_t bytes) { return syscall(SYS_munmap, aligned((size_t)at), whole(bytes)); }
