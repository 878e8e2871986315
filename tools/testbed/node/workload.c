// The node's only workload, and with no arguments its pause container. It takes these steps in
// order, and then keeps up its load until SIGTERM:
//
//   memory=MIB      hold this much anonymous memory, which may be less than before
//   leak=MIB        from now on, take this much more each second
//   cpu=MILLICORES  from now on, use this much, in one burst at the start of each period
//   period=MS       of those bursts; 100 at first
//   cache=MIB       write a file of this size, and from now on reread it in each period
//   reads=COUNT     of each block in a row; 1 at first. A second one makes its pages active
//   wait            print "waiting", and keep up the load until SIGUSR1
//   exit=CODE

#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const size_t kPage = 4096;
static const size_t kMebibyte = 1 << 20;
static const size_t kAddressSpace = (size_t)64 << 30;

static char* heap;
static size_t held_bytes;
static double leak_mib_per_second;
static double cores;
static double period_seconds = 0.1;
static int cached_file = -1;
static int reads = 1;
static char block[64 << 10];
static sigset_t signals;

static void Require(bool ok, const char* what) {
  if (ok) return;
  perror(what);
  exit(1);
}

static double Seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static void Hold(size_t bytes) {
  bytes = (bytes + kPage - 1) / kPage * kPage;
  Require(bytes <= kAddressSpace, "too much memory");
  if (bytes < held_bytes) madvise(heap + bytes, held_bytes - bytes, MADV_DONTNEED);
  for (size_t at = held_bytes; at < bytes; at += kPage) heap[at] = 1;
  held_bytes = bytes;
}

static void WriteFile(size_t bytes) {
  if (cached_file >= 0) close(cached_file);
  cached_file = open("/cache", O_RDWR | O_CREAT | O_TRUNC, 0600);
  Require(cached_file >= 0, "open");
  for (size_t at = 0; at < bytes; at += sizeof block) {
    Require(write(cached_file, block, sizeof block) == sizeof block, "write");
    // Dirty pages cannot be dropped, so too many would get us killed.
    if (at % (4 * kMebibyte) == 0) fdatasync(cached_file);
  }
  fdatasync(cached_file);
}

static void RereadFile(void) {
  for (off_t done = 0; pread(cached_file, block, sizeof block, done / reads * sizeof block) > 0;) {
    ++done;
  }
}

// Returns at SIGUSR1, and exits at SIGTERM.
static void KeepUpLoad(void) {
  for (double last = Seconds(CLOCK_MONOTONIC);;) {
    const double start = Seconds(CLOCK_MONOTONIC);
    const double burst_end = Seconds(CLOCK_PROCESS_CPUTIME_ID) + cores * period_seconds;
    Hold(held_bytes + leak_mib_per_second * (start - last) * kMebibyte);
    last = start;
    if (cached_file >= 0) RereadFile();
    while (Seconds(CLOCK_PROCESS_CPUTIME_ID) < burst_end) {
    }

    const double rest = start + period_seconds - Seconds(CLOCK_MONOTONIC);
    const long nanos = rest > 0 ? rest * 1e9 : 0;
    const struct timespec timeout = {nanos / 1000000000, nanos % 1000000000};
    const bool idle = leak_mib_per_second == 0 && cores == 0 && cached_file < 0;
    const int received = sigtimedwait(&signals, NULL, idle ? NULL : &timeout);
    if (received == SIGTERM) exit(0);
    if (received == SIGUSR1) return;
  }
}

static void TakeStep(const char* step) {
  double value;
  if (sscanf(step, "memory=%lf", &value) == 1) {
    Hold(value * kMebibyte);
  } else if (sscanf(step, "leak=%lf", &value) == 1) {
    leak_mib_per_second = value;
  } else if (sscanf(step, "cpu=%lf", &value) == 1) {
    cores = value / 1000;
  } else if (sscanf(step, "period=%lf", &value) == 1) {
    period_seconds = value / 1000;
  } else if (sscanf(step, "cache=%lf", &value) == 1) {
    WriteFile(value * kMebibyte);
  } else if (sscanf(step, "reads=%lf", &value) == 1) {
    reads = value;
  } else if (sscanf(step, "exit=%lf", &value) == 1) {
    exit(value);
  } else if (strcmp(step, "wait") == 0) {
    puts("waiting");
    KeepUpLoad();
    puts("resumed");
  } else {
    fprintf(stderr, "unknown step: %s\n", step);
    exit(2);
  }
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  heap = mmap(NULL, kAddressSpace, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  Require(heap != MAP_FAILED, "mmap");

  for (int i = 1; i < argc; ++i) TakeStep(argv[i]);
  puts("done");
  for (;;) KeepUpLoad();
}
