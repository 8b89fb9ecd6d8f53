#include "shim/arch/x86_64/unwind/unwind.h"

#include "interpose/arch/program.h"

enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These hold an operand in their low bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_BITS = 0x3f,
};

enum { MOST_REMEMBERED = 3 };

struct rule {
    enum { UNCHANGED, LOST, ON_STACK, IN_REGISTER } kind;
    int32_t where;
};

/* The canonical frame address, which is the caller's stack pointer, is `base` plus `offset`. */
struct row {
    uint64_t base, offset;
    struct rule rules[UNWIND_REGISTERS + 1]; /* the last stands for every register of no interest */
};

struct machine {
    const struct frame_entry *entry;
    uintptr_t location;
    struct row row, initial, remembered[MOST_REMEMBERED];
    unsigned depth;
};

static struct rule *rule_for(struct row *row, uint64_t number) {
    return &row->rules[MIN(number, UNWIND_REGISTERS)];
}

static void save_on_stack(struct machine *machine, uint64_t number, uint64_t units) {
    *rule_for(&machine->row, number) =
        (struct rule){ON_STACK, (int32_t)(units * machine->entry->data_unit)};
}

static void restore(struct machine *machine, uint64_t number) {
    *rule_for(&machine->row, number) = *rule_for(&machine->initial, number);
}

static void advance(struct machine *machine, uint64_t units) {
    machine->location += units * machine->entry->code_unit;
}

static bool run_on_register(struct machine *machine, struct dwarf *in, uint8_t opcode) {
    struct row *row = &machine->row;
    uint64_t number = dwarf_unsigned(in);
    switch (opcode) {
    case CFA_OFFSET_EXTENDED: save_on_stack(machine, number, dwarf_unsigned(in)); break;
    case CFA_OFFSET_EXTENDED_SF: save_on_stack(machine, number, dwarf_signed(in)); break;
    case CFA_RESTORE_EXTENDED: restore(machine, number); break;
    case CFA_UNDEFINED: rule_for(row, number)->kind = LOST; break;
    case CFA_SAME_VALUE: rule_for(row, number)->kind = UNCHANGED; break;
    case CFA_REGISTER:
        *rule_for(row, number) = (struct rule){IN_REGISTER, (int32_t)dwarf_unsigned(in)};
        break;
    case CFA_DEF_CFA:
        row->base = number;
        row->offset = dwarf_unsigned(in);
        break;
    case CFA_DEF_CFA_REGISTER: row->base = number; break;
    default: return false;
    }
    return true;
}

static bool run_one(struct machine *machine, struct dwarf *in) {
    uint8_t byte = dwarf_fixed(in, 1), operand = byte & CFA_OPERAND_BITS;
    switch (byte == operand ? byte : byte - operand) {
    case CFA_NOP: break;
    case CFA_ADVANCE_LOC: advance(machine, operand); break;
    case CFA_ADVANCE_LOC1: advance(machine, dwarf_fixed(in, 1)); break;
    case CFA_ADVANCE_LOC2: advance(machine, dwarf_fixed(in, 2)); break;
    case CFA_ADVANCE_LOC4: advance(machine, dwarf_fixed(in, 4)); break;
    case CFA_OFFSET: save_on_stack(machine, operand, dwarf_unsigned(in)); break;
    case CFA_RESTORE: restore(machine, operand); break;
    case CFA_DEF_CFA_OFFSET: machine->row.offset = dwarf_unsigned(in); break;
    case CFA_GNU_ARGS_SIZE: dwarf_unsigned(in); break;
    case CFA_REMEMBER_STATE:
        if (machine->depth == MOST_REMEMBERED) return false;
        machine->remembered[machine->depth++] = machine->row;
        break;
    case CFA_RESTORE_STATE:
        if (!machine->depth) return false;
        machine->row = machine->remembered[--machine->depth];
        break;
    default: return run_on_register(machine, in, byte);
    }
    return true;
}

static bool run_until(struct machine *machine, struct dwarf in, uintptr_t address) {
    while (in.at < in.end && machine->location <= address)
        if (!run_one(machine, &in) || in.failed) return false;
    return true;
}

static bool find_row(const struct frame_entry *entry, uintptr_t address, struct row *row) {
    struct machine machine = {.entry = entry, .location = entry->start};
    if (!run_until(&machine, entry->common_rules, address)) return false;
    machine.initial = machine.row;
    if (!run_until(&machine, entry->own_rules, address)) return false;
    *row = machine.row;
    return row->base < UNWIND_REGISTERS;
}

bool unwind_step(const struct frame_entry *entry, uintptr_t address,
                 uint64_t registers[UNWIND_REGISTERS]) {
    struct row row;
    if (!find_row(entry, address, &row) || row.rules[UNWIND_PC].kind == UNCHANGED) return false;

    uint64_t caller[UNWIND_REGISTERS] = {0}, frame = registers[row.base] + row.offset;
    for (size_t i = 0; i < UNWIND_REGISTERS; i++) {
        struct rule rule = row.rules[i];
        if (rule.kind == UNCHANGED) caller[i] = registers[i];
        if (rule.kind == IN_REGISTER && (uint32_t)rule.where < UNWIND_REGISTERS)
            caller[i] = registers[rule.where];
        if (rule.kind == ON_STACK && !copy_in(&caller[i], frame + rule.where, sizeof caller[i]))
            return false;
    }
    caller[UNWIND_RSP] = frame;
    memcpy(registers, caller, sizeof caller);
    return caller[UNWIND_PC] != 0;
}

struct frame_shape unwind_shape(const struct frame_entry *entry, uintptr_t address) {
    struct row row;
    if (!find_row(entry, address, &row) || row.rules[UNWIND_PC].kind != ON_STACK ||
        (row.base != UNWIND_RSP && row.base != UNWIND_RBP))
        return (struct frame_shape){0};
    struct rule rbp = row.rules[UNWIND_RBP];
    uint64_t size = row.offset / sizeof(uint64_t);
    uint64_t slot = rbp.kind == ON_STACK ? -(uint64_t)rbp.where / sizeof(uint64_t) : 0;
    struct frame_shape shape = {size, row.base == UNWIND_RBP, slot};
    return shape.size == size && shape.rbp_slot == slot ? shape : (struct frame_shape){0};
}

bool unwind_starts_function(const struct frame_entry *entry) {
    struct row row;
    return find_row(entry, entry->start, &row) && row.base == UNWIND_RSP &&
           row.offset == sizeof(uintptr_t);
}
