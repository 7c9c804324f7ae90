/* Laneway's runtime for Cortex-M. `laneway compile --emit object` writes this file, and will do so again.
 *
 * It has no heap and no variables. It needs memcpy, memmove and memset, and an FPU that is turned on. */

#include "laneway_runtime.h"

#include <stdbool.h>
#include <string.h>

#ifndef __ARM_FP
#error "Laneway's code needs the FPU: compile with -mfloat-abi=hard or -mfloat-abi=softfp"
#endif

/* The module, in flash. An offset counts from its start, and a place from the context. */

enum { VERSION = 1 };

typedef struct { uint32_t offset, length; } list_t;

typedef struct {
  uint32_t version, state_bytes;
  uint32_t libcalls, grow_record, first_record, memories_place, tables_place, dropped_place;
  uint32_t start, initialize; /* The offsets of their code, or zero. */
  list_t words, records, items, memories, tables, data, elements;
} module_t;

enum { IS_ADDRESS = 1 };
typedef struct { uint32_t place, value; } word_t;
typedef struct { uint32_t code, signature; } recorded_t;
/* An exported function has its code's odd offset and its signature's; an imported one has its position instead of code.
 * A global has its place and its size, and a memory its index. */
typedef struct { uint32_t at, how; } item_t;
typedef struct { uint32_t least, most, page_bits, base_place; } memory_type_t;
typedef struct { uint32_t least, most, place, reference; } table_type_t;
/* A reference in flash is the place of its record, or zero. */
typedef struct { uint32_t target, index; list_t contents; } segment_t;
#define PASSIVE UINT32_MAX
#define DECLARED (UINT32_MAX - 1)

/* A slot is a word of r0 to r3, then of d0 to d15, and then of the overflow area. */
enum { REGISTER_SLOTS = 36 };
typedef struct { uint16_t cell_word, slot; } move_t;
typedef struct { uint16_t cells, params, results; move_t moves[]; } signature_t;

/* The instance, in RAM. Compiled code finds the last fields just below its context. */

struct laneway_object {
  const module_t *module;
  const laneway_import_t *imports;
  void *data;
  size_t stack_bytes;
  uint32_t *table_room;
  size_t spare_elements;
  uint8_t scratch_vectors[32];
  uint32_t zero;
  void *entry_stack; /* Where the innermost call came in, or NULL. */
  void (*call_import)(void);
  void (*const *double_routines)(void);
  uintptr_t stack_limit;
  void (*trap)(void);
};
_Static_assert(sizeof(laneway_object_t) == 80, "the compiler counts on it");

typedef struct { uint8_t *heap_base; uint32_t *overflow_area, unused, heap_size; } context_t;
typedef struct { uintptr_t code; context_t *context; uint32_t signature; } record_t;
typedef struct { uint32_t size, size_high, capacity; uint8_t *base; } memory_t;
typedef struct { uint32_t *base, length, capacity; } table_t;

enum { DEFAULT_STACK_BYTES = 2048 };
/* What may lie below the limit: a small frame, and a leaf or one of our functions beneath it. */
enum { STACK_RESERVE = 256 };

/* By the number that code traps with. Those of proposals that a microcontroller lacks have none. */
enum { MEMORY_TRAP = 2, TABLE_TRAP = 3, STACK_TRAP = 12 };
static const char *const TRAPS[] = {
  [1] = "unreachable instruction executed",
  [MEMORY_TRAP] = "out of bounds memory access",
  [TABLE_TRAP] = "out of bounds table access",
  "undefined element",
  "uninitialized element",
  "indirect call type mismatch",
  "integer divide by zero",
  "integer overflow",
  "invalid conversion to integer",
  [STACK_TRAP] = "call stack exhausted",
  [14] = "null function reference",
  "null reference",
};

static context_t *context_of(laneway_object_t *self) { return (context_t *)(self + 1); }
static laneway_object_t *object_of(context_t *context) { return (laneway_object_t *)context - 1; }
static void *in_ram(laneway_object_t *self, uint32_t place) { return (char *)context_of(self) + place; }
static const void *in_flash(laneway_object_t *self, uint32_t offset) { return (const char *)self->module + offset; }
#define LISTED(type, self, list) ((const type *)in_flash(self, (self)->module->list.offset))

static memory_t *memory_at(laneway_object_t *self, uint32_t index) { return (memory_t *)in_ram(self, self->module->memories_place) + index; }
static table_t *table_at(laneway_object_t *self, uint32_t index) { return (table_t *)in_ram(self, self->module->tables_place) + index; }
static bool fits(uint32_t start, uint32_t count, uint32_t size) { return count <= size && start <= size - count; }

/* Memories, tables and segments, as compiled code calls for them. */

static uint64_t memory_grow(context_t *context, uint32_t index, uint64_t pages) {
  laneway_object_t *self = object_of(context);
  memory_t *memory = memory_at(self, index);
  uint32_t page_bits = LISTED(memory_type_t, self, memories)[index].page_bits, old_size = memory->size;
  if (pages > (memory->capacity - old_size) >> page_bits) return UINT64_MAX;
  memory->size += (uint32_t)pages << page_bits;
  if (pages) memset(memory->base + old_size, 0, memory->size - old_size);
  if (index == 0) context->heap_size = memory->size;
  return old_size >> page_bits;
}

/* The data segments are numbered first. */
static uint32_t remaining(laneway_object_t *self, const segment_t *segment, uint32_t number) {
  const uint8_t *dropped = in_ram(self, self->module->dropped_place);
  return dropped[number / 8] >> number % 8 & 1 ? 0 : segment->contents.length;
}

static void data_drop(context_t *context, uint32_t number) {
  uint8_t *dropped = in_ram(object_of(context), object_of(context)->module->dropped_place);
  dropped[number / 8] |= (uint8_t)(1 << number % 8);
}

static void elem_drop(context_t *context, uint32_t number) { data_drop(context, object_of(context)->module->data.length + number); }

static int memory_init(context_t *context, uint32_t index, uint32_t number, uint32_t to, uint32_t from, uint32_t count) {
  laneway_object_t *self = object_of(context);
  const memory_t *memory = memory_at(self, index);
  const segment_t *segment = LISTED(segment_t, self, data) + number;
  if (!fits(to, count, memory->size) || !fits(from, count, remaining(self, segment, number))) return false;
  if (count) memcpy(memory->base + to, in_flash(self, segment->contents.offset + from), count);
  return true;
}

static uint32_t reference(laneway_object_t *self, uint32_t place) { return place ? (uintptr_t)in_ram(self, place) : 0; }

static int table_init(context_t *context, uint32_t index, uint32_t number, uint32_t to, uint32_t from, uint32_t count) {
  laneway_object_t *self = object_of(context);
  const table_t *table = table_at(self, index);
  const segment_t *segment = LISTED(segment_t, self, elements) + number;
  const uint32_t *places = in_flash(self, segment->contents.offset);
  if (!fits(to, count, table->length) || !fits(from, count, remaining(self, segment, self->module->data.length + number))) return false;
  while (count--) table->base[to++] = reference(self, places[from++]);
  return true;
}

static int table_fill(context_t *context, uint32_t index, uint32_t to, uint32_t value, uint32_t count) {
  const table_t *table = table_at(object_of(context), index);
  if (!fits(to, count, table->length)) return false;
  while (count--) table->base[to++] = value;
  return true;
}

static int table_copy(context_t *context, uint32_t target_index, uint32_t source_index, uint32_t to, uint32_t from, uint32_t count) {
  const table_t *target = table_at(object_of(context), target_index), *source = table_at(object_of(context), source_index);
  if (!fits(to, count, target->length) || !fits(from, count, source->length)) return false;
  memmove(target->base + to, source->base + from, count * sizeof *target->base);
  return true;
}

/* A table moves to the spare room, unless it is the last there and can grow in place. */
static uint32_t table_grow(context_t *context, uint32_t index, uint32_t value, uint32_t count) {
  laneway_object_t *self = object_of(context);
  table_t *table = table_at(self, index);
  uint32_t old_length = table->length, moved = count == 0 || table->base + old_length == self->table_room ? 0 : old_length;
  if (!fits(old_length, count, table->capacity) || !fits(moved, count, self->spare_elements)) return UINT32_MAX;
  if (count && table->base + old_length != self->table_room) table->base = memcpy(self->table_room, table->base, moved * sizeof *table->base);
  self->table_room += moved + count;
  self->spare_elements -= moved + count;
  table->length += count;
  table_fill(context, index, old_length, value, count);
  return old_length;
}

#define ROUTINE(function) ((void (*)(void))(function))
static void (*const LIBCALLS[])(void) = {
  ROUTINE(memmove), ROUTINE(memset), ROUTINE(memory_init), ROUTINE(data_drop), ROUTINE(table_grow),
  ROUTINE(table_fill), ROUTINE(table_copy), ROUTINE(table_init), ROUTINE(elem_drop),
};

/* Calls. Compiled code has its context in r10, and the heap's base and size in r11 and r9. It keeps no float register. */

#define UNUSED __attribute__((unused))
#define ENTRY_STACK "[r10, #-20]"
#define HEAP_SIZE "[r10, #12]"

/* Where code goes to trap, and `enter` to return. r0 is zero, a trap's number, or an import's error. */
__attribute__((naked, used)) static void laneway_leave(void) {
  __asm__("ldr r1, " ENTRY_STACK "\n"
          "mov sp, r1\n"
          "pop {r3, r4}\n"
          "vmsr fpscr, r3\n"
          "str r4, " ENTRY_STACK "\n"
          "vpop {d8-d15}\n"
          "pop {r2, r4-r11, pc}");
}

/* Floats round to nearest and keep their subnormals, whatever the caller has chosen. */
__attribute__((naked, noinline)) static uintptr_t enter(UNUSED context_t *context, UNUSED const void *code, UNUSED uint32_t *registers) {
  __asm__("push {r2, r4-r11, lr}\n"
          "vpush {d8-d15}\n"
          "mov r10, r0\n"
          "vmrs r3, fpscr\n"
          "ldr r4, " ENTRY_STACK "\n"
          "push {r3, r4}\n"
          "bic r3, r3, #0x07c00000\n"
          "vmsr fpscr, r3\n"
          "str sp, " ENTRY_STACK "\n"
          "ldr r11, [r10]\n"
          "ldr r9, " HEAP_SIZE "\n"
          "mov r12, r1\n"
          "mov r4, r2\n"
          "ldm r4!, {r0-r3}\n"
          "vldm r4, {d0-d15}\n"
          "blx r12\n"
          "ldr r4, [sp, #72]\n"
          "stm r4!, {r0-r3}\n"
          "vstm r4, {d0-d15}\n"
          "movs r0, #0\n"
          "b laneway_leave");
}

static void move(laneway_object_t *self, const move_t *moves, uint32_t count, laneway_cell_t *cells, uint32_t *registers, bool to_slots) {
  for (; count--; moves++) {
    void *word = (uint32_t *)cells + moves->cell_word;
    void *slot = moves->slot < REGISTER_SLOTS ? registers + moves->slot : context_of(self)->overflow_area + (moves->slot - REGISTER_SLOTS);
    __builtin_memcpy(to_slots ? slot : word, to_slots ? word : slot, sizeof(uint32_t));
  }
}

static uintptr_t stack_pointer(void) {
  uintptr_t pointer;
  __asm__ volatile("mov %0, sp" : "=r"(pointer));
  return pointer;
}

__attribute__((used)) static laneway_error_t laneway_run_import(context_t *context, uint32_t number, uint32_t *registers) {
  laneway_object_t *self = object_of(context);
  const item_t *item = LISTED(item_t, self, items) + number;
  const signature_t *signature = in_flash(self, item->how);
  if (stack_pointer() < self->stack_limit + signature->cells * sizeof(laneway_cell_t)) return TRAPS[STACK_TRAP];
  laneway_cell_t cells[signature->cells];
  move(self, signature->moves, signature->params, cells, registers, false);
  laneway_error_t error = self->imports[item->at](self, cells);
  if (!error) move(self, signature->moves + signature->params, signature->results, cells, registers, true);
  return error;
}

/* r12 has the number of its item. */
__attribute__((naked)) static void call_import(void) {
  __asm__("push {r4, lr}\n"
          "vpush {d0-d15}\n"
          "push {r0-r3}\n"
          "mov r0, r10\n"
          "mov r1, r12\n"
          "mov r2, sp\n"
          "bl laneway_run_import\n"
          "cbz r0, 1f\n"
          "b laneway_leave\n"
          "1: pop {r0-r3}\n"
          "vpop {d0-d15}\n"
          "ldr r9, " HEAP_SIZE "\n"
          "pop {r4, pc}");
}

static laneway_error_t run(laneway_object_t *self, uint32_t code, const signature_t *signature, laneway_cell_t *cells) {
  enum { SAVED_BY_ENTER = 112 };
  uint32_t registers[REGISTER_SLOTS];
  /* A call from an import shares the stack of the outer one. */
  if (!self->entry_stack) self->stack_limit = stack_pointer() + sizeof registers + STACK_RESERVE - self->stack_bytes;
  if (stack_pointer() < self->stack_limit + SAVED_BY_ENTER) return TRAPS[STACK_TRAP];
  move(self, signature->moves, signature->params, cells, registers, true);
  uintptr_t outcome = enter(context_of(self), in_flash(self, code), registers);
  if (outcome) return outcome < sizeof TRAPS / sizeof *TRAPS ? TRAPS[outcome] : (laneway_error_t)outcome;
  move(self, signature->moves + signature->params, signature->results, cells, registers, false);
  return NULL;
}

laneway_error_t laneway_object_call(laneway_object_t *self, size_t export_number, laneway_cell_t *cells) {
  const item_t *item = LISTED(item_t, self, items) + export_number;
  if (item->at & 1) return run(self, item->at, in_flash(self, item->how), cells);
  memcpy(cells, in_ram(self, item->at), item->how);
  return NULL;
}

uint8_t *laneway_object_memory(laneway_object_t *self, size_t number, size_t *size) {
  const memory_t *memory = memory_at(self, LISTED(item_t, self, items)[number].at);
  if (size) *size = memory->size;
  return memory->base;
}

void *laneway_object_data(laneway_object_t *self) { return self->data; }

/* Instantiation. */

static void fill_context(laneway_object_t *self) {
  const module_t *module = self->module;
  const word_t *words = LISTED(word_t, self, words);
  for (uint32_t i = 0; i < module->words.length; i++) {
    uint32_t *word = in_ram(self, words[i].place & ~(uint32_t)IS_ADDRESS);
    *word = words[i].place & IS_ADDRESS ? reference(self, words[i].value) : words[i].value;
  }
  memcpy(in_ram(self, module->libcalls), LIBCALLS, sizeof LIBCALLS);
  *(record_t *)in_ram(self, module->grow_record) = (record_t){(uintptr_t)memory_grow, context_of(self), 0};
  const recorded_t *recorded = LISTED(recorded_t, self, records);
  record_t *records = in_ram(self, module->first_record);
  for (uint32_t i = 0; i < module->records.length; i++) {
    records[i] = (record_t){(uintptr_t)in_flash(self, recorded[i].code), context_of(self), recorded[i].signature};
  }
  const table_type_t *types = LISTED(table_type_t, self, tables);
  for (uint32_t i = 0; i < module->tables.length; i++) {
    *table_at(self, i) = (table_t){in_ram(self, types[i].place), types[i].least, types[i].most};
    table_fill(context_of(self), i, 0, reference(self, types[i].reference), types[i].least);
  }
}

static laneway_error_t take_memories(laneway_object_t *self, const laneway_buffer_t *buffers) {
  const memory_type_t *types = LISTED(memory_type_t, self, memories);
  for (uint32_t i = 0; i < self->module->memories.length; i++) {
    if (!buffers) return "the module has a memory, and the options have no buffer for it";
    uint32_t capacity = buffers[i].size < types[i].most ? buffers[i].size : types[i].most;
    if (capacity < types[i].least) return "a memory's buffer is smaller than the memory";
    *memory_at(self, i) = (memory_t){.capacity = capacity, .base = buffers[i].bytes};
    *(void **)in_ram(self, types[i].base_place) = buffers[i].bytes;
    if (i == 0) context_of(self)->heap_base = buffers[i].bytes;
    memory_grow(context_of(self), i, types[i].least >> types[i].page_bits);
  }
  return NULL;
}

static bool apply_segments(laneway_object_t *self, list_t list, int (*init)(context_t *, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t),
                           void (*drop)(context_t *, uint32_t)) {
  const segment_t *segment = in_flash(self, list.offset);
  for (uint32_t i = 0; i < list.length; i++, segment++) {
    if (segment->target < DECLARED && !init(context_of(self), segment->target, i, segment->index, 0, segment->contents.length)) return false;
    if (segment->target != PASSIVE) drop(context_of(self), i);
  }
  return true;
}

laneway_error_t laneway_object_new(const void *start, const laneway_import_t *imports, void (*const *double_routines)(void),
                                   const laneway_options_t *options, laneway_object_t *self) {
  static const laneway_options_t DEFAULTS;
  static const signature_t NO_VALUES;
  const module_t *module = start;
  if (module->version != VERSION) return "the object and laneway_runtime.c come from different versions of Laneway";
  if (!options) options = &DEFAULTS;
  size_t padding = -(uintptr_t)options->table_room.bytes % sizeof(uint32_t);
  memset(self, 0, module->state_bytes);
  *self = (laneway_object_t){
    .module = module,
    .imports = imports,
    .data = options->data,
    .stack_bytes = options->stack_bytes ? options->stack_bytes : DEFAULT_STACK_BYTES,
    .table_room = (uint32_t *)((uintptr_t)options->table_room.bytes + padding),
    .spare_elements = options->table_room.size > padding ? (options->table_room.size - padding) / sizeof(uint32_t) : 0,
    .call_import = call_import,
    .double_routines = double_routines,
    .trap = laneway_leave,
  };
  fill_context(self);
  laneway_error_t error = take_memories(self, options->memories);
  if (!error && !apply_segments(self, module->elements, table_init, elem_drop)) error = TRAPS[TABLE_TRAP];
  if (!error && !apply_segments(self, module->data, memory_init, data_drop)) error = TRAPS[MEMORY_TRAP];
  if (!error && module->start) error = run(self, module->start, &NO_VALUES, NULL);
  if (!error && module->initialize) error = run(self, module->initialize, &NO_VALUES, NULL);
  return error;
}

/* Double precision, for a CPU that has only single. The C compiler's own library does most of it. */

#define IN_FPU __attribute__((pcs("aapcs-vfp"))) static
typedef union { float single; uint32_t word; int32_t signed_word; } single_t;
typedef union { double number; uint64_t bits; } double_bits_t;

/* A subnormal number is scaled as the least normal one is. */
static int exponent_of(uint64_t bits) {
  int field = (int)(bits >> 52) & 0x7ff;
  return field ? field : 1;
}

static uint64_t significand_of(uint64_t bits) { return (bits << 1 >> 1) - ((uint64_t)(exponent_of(bits) - 1) << 52); }

/* libgcc loses a difference's rounding bit where the exponents are 33 apart. At most one leading bit cancels there. */
IN_FPU double add(double a, double b) {
  enum { DISTANCE = 33, GUARD_BITS = 3, NOT_FINITE = 0x7ff };
  uint64_t first = (double_bits_t){a}.bits, second = (double_bits_t){b}.bits;
  bool is_first_greater = exponent_of(first) > exponent_of(second), is_difference = (first ^ second) >> 63;
  uint64_t greater = is_first_greater ? first : second, lesser = is_first_greater ? second : first;
  int exponent = exponent_of(greater);
  if (!is_difference || exponent - exponent_of(lesser) != DISTANCE || exponent == NOT_FINITE) return a + b;

  uint64_t taken = significand_of(lesser) << GUARD_BITS, sticky = taken << (64 - DISTANCE) != 0;
  uint64_t rest = (significand_of(greater) << GUARD_BITS) - (taken >> DISTANCE | sticky);
  if (!(rest >> (52 + GUARD_BITS))) rest *= 2, exponent--;
  uint64_t below_half = (1 << (GUARD_BITS - 1)) - 1, is_odd = rest >> GUARD_BITS & 1;
  uint64_t magnitude = ((uint64_t)(exponent - 1) << 52) + ((rest + below_half + is_odd) >> GUARD_BITS);
  return (double_bits_t){.bits = greater >> 63 << 63 | magnitude}.number;
}

IN_FPU double subtract(double a, double b) { return add(a, -b); }
IN_FPU double multiply(double a, double b) { return a * b; }
IN_FPU double divide(double a, double b) { return a / b; }
IN_FPU double from_single(float a) { return a; }
IN_FPU double from_signed(float a) { return (single_t){a}.signed_word; }
IN_FPU double from_unsigned(float a) { return (single_t){a}.word; }

/* A NaN keeps its sign and its payload's upper bits, as in an FPU. */
IN_FPU float to_single(double a) {
  const uint32_t sign = UINT32_C(1) << 31, quiet_nan = 0x7fc00000;
  uint64_t bits = (double_bits_t){a}.bits;
  return a == a ? (float)a : (single_t){.word = ((uint32_t)(bits >> 32) & sign) | quiet_nan | ((uint32_t)(bits >> 29) & ~sign)}.single;
}

IN_FPU float to_signed(double a) {
  return (single_t){.signed_word = a >= INT32_MAX ? INT32_MAX : a > INT32_MIN ? (int32_t)a : a < 0 ? INT32_MIN : 0}.single;
}

IN_FPU float to_unsigned(double a) { return (single_t){.word = a >= UINT32_MAX ? UINT32_MAX : a > 0 ? (uint32_t)a : 0}.single; }

IN_FPU uint32_t compare(double a, double b) {
  enum { N = 8, Z = 4, C = 2, V = 1 };
  return (uint32_t)(a < b ? N : a == b ? Z | C : a > b ? C : C | V) << 28;
}

/* Digit by digit, since the C library's would bring in errno. */
IN_FPU double square_root(double a) {
  const uint64_t hidden_bit = UINT64_C(1) << 52;
  if (!(a > 0) || a > __DBL_MAX__) return a < 0 ? __builtin_nan("") : a + a;
  uint64_t bits = (double_bits_t){a}.bits, rest = bits % hidden_bit, root = 0;
  int exponent = (int)(bits >> 52);
  if (exponent) rest += hidden_bit;
  else for (exponent = 1; rest < hidden_bit; exponent--) rest *= 2;
  if (exponent % 2 == 0) rest *= 2, exponent--;
  /* One digit more than is kept. No root lies halfway between two doubles. */
  for (uint64_t digit = 2 * hidden_bit; digit; digit /= 2) {
    rest *= 2;
    if (rest >= 2 * root + digit) rest -= 2 * root + digit, root += digit;
  }
  return (double_bits_t){.bits = (uint64_t)((exponent + 1023) / 2 - 1) * hidden_bit + (root + 1) / 2}.number;
}

void (*const laneway_double_routines[])(void) = {
  ROUTINE(add), ROUTINE(subtract), ROUTINE(multiply), ROUTINE(divide), ROUTINE(square_root), ROUTINE(compare),
  ROUTINE(from_single), ROUTINE(to_single), ROUTINE(from_signed), ROUTINE(from_unsigned), ROUTINE(to_signed), ROUTINE(to_unsigned),
};
