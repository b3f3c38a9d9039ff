// A plugin for qemu-user 7.2 (plugin API 1): how often each block of guest code runs between markers.
//
// The guest marks with a call that fails harmlessly, lseek(-7, n, 0): n > 0 starts segment n, and 0 stops counting.
// In segment TICKING, every reading of the clock starts a new segment, numbered by the time in microseconds.
// The counters are not atomic, so the guest must work on one thread.
//
// Into the folder given as out=FOLDER go:
//   runs     triples of uint64: segment, block, times run
//   blocks   a line for each block that ran: its number, its address, and its instructions' bytes, all in hexadecimal
//   maps     the process's memory map at its exit
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Debian ships no qemu-plugin.h, so what is used of it is declared here.
typedef uint64_t Id;
typedef void SyscallHandler(Id, unsigned, int64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(Id, void (*)(Id, void *));
void qemu_plugin_register_vcpu_tb_exec_inline(void *, int, void *, uint64_t);
void qemu_plugin_register_vcpu_syscall_cb(Id, SyscallHandler *);
size_t qemu_plugin_tb_n_insns(const void *);
void *qemu_plugin_tb_get_insn(const void *, size_t);
const void *qemu_plugin_insn_data(const void *);
void *qemu_plugin_insn_haddr(const void *);
int qemu_plugin_version = 1;

enum { INLINE_ADD = 0, LSEEK = 62, EXIT_GROUP = 94, CLOCK_GETTIME = 113, MARKER = -7, TICKING = 1 << 30, MOST_BLOCKS = 1 << 22 };

typedef struct {
  uint64_t address;
  size_t size;
  uint8_t *code;  // freed once it is written
} Block;

static Block blocks[MOST_BLOCKS];
static uint64_t runs[MOST_BLOCKS];  // apart from the blocks, since every marker scans them
static size_t block_count;
static uint64_t segment;
static FILE *runs_file, *blocks_file, *maps_file;

static void on_translation(Id id, void *translated) {
  if (block_count == MOST_BLOCKS) fputs("The program has too many blocks to count.\n", stderr), exit(1);
  Block *block = &blocks[block_count];
  block->address = (uintptr_t)qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translated, 0));
  block->size = 4 * qemu_plugin_tb_n_insns(translated);
  block->code = malloc(block->size);
  for (size_t i = 0; 4 * i < block->size; ++i) memcpy(block->code + 4 * i, qemu_plugin_insn_data(qemu_plugin_tb_get_insn(translated, i)), 4);
  qemu_plugin_register_vcpu_tb_exec_inline(translated, INLINE_ADD, &runs[block_count++], 1);
}

static void describe(size_t index) {
  Block *block = &blocks[index];
  fprintf(blocks_file, "%zx %" PRIx64 " ", index, block->address);
  for (size_t i = 0; i < block->size; ++i) fprintf(blocks_file, "%02x", block->code[i]);
  fputc('\n', blocks_file);
  free(block->code);
  block->code = NULL;
}

static void start_segment(uint64_t next) {
  for (size_t index = 0; segment && index < block_count; ++index) {
    if (!runs[index]) continue;
    if (blocks[index].code) describe(index);
    fwrite((uint64_t[]){segment, index, runs[index]}, sizeof(uint64_t), 3, runs_file);
  }
  memset(runs, 0, block_count * sizeof *runs);
  segment = next;
}

static void finish(void) {
  start_segment(0);
  FILE *maps = fopen("/proc/self/maps", "r");
  for (int letter; (letter = fgetc(maps)) != EOF;) fputc(letter, maps_file);
  fclose(maps);
  fflush(NULL);
}

static void on_syscall(Id id, unsigned cpu, int64_t number, uint64_t first, uint64_t second, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
  if (number == LSEEK && (int)first == MARKER) start_segment(second);
  if (number == EXIT_GROUP) finish();
  if (number == CLOCK_GETTIME && segment >= TICKING) {
    struct timespec now;
    start_segment(TICKING);
    clock_gettime(CLOCK_REALTIME, &now);
    segment = now.tv_sec * UINT64_C(1000000) + now.tv_nsec / 1000;
  }
}

static FILE *create(const char *folder, const char *name) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return fopen(path, "w");
}

int qemu_plugin_install(Id id, const void *info, int count, char **arguments) {
  if (count != 1 || strncmp(arguments[0], "out=", 4)) return 1;
  const char *folder = arguments[0] + 4;
  runs_file = create(folder, "runs"), blocks_file = create(folder, "blocks"), maps_file = create(folder, "maps");
  if (!runs_file || !blocks_file || !maps_file) return 1;
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
  return 0;
}
