#include "shim/arch/x86_64/decode/instruction.h"

#include "shim/code/loader.h"
#include "shim/code/own_libraries.h"

#include <Zydis/Decoder.h>
#include <dlfcn.h>

static ZydisDecoder decoder;
static __typeof__(ZydisDecoderDecodeInstruction) *decode;

const char *instruction_start(void) {
    if (decode) return NULL;
    void *library = loader_open_own(BARROW_ZYDIS_SONAME);
    if (!library) {
        dlerror(); /* the program must not find it */
        return "cannot load " BARROW_ZYDIS_SONAME ", which patching code needs";
    }
    __typeof__(ZydisDecoderInit) *init = dlsym(library, "ZydisDecoderInit");
    void *entry = dlsym(library, "ZydisDecoderDecodeInstruction");
    if (!init || !entry ||
        ZYAN_FAILED(init(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64))) {
        dlclose(library);
        return BARROW_ZYDIS_SONAME " is not the Zydis 4 that patching code needs";
    }
    own_library_add(entry);
    decode = entry;
    return NULL;
}

enum { MOD_REGISTER = 3, RM_SIB = 4, RM_RIP = 5, SIB_RSP = 4, SIB_NO_INDEX = 4, SIB_NO_BASE = 5 };

static bool uses_memory(const ZydisDecodedInstruction *full) {
    return full->attributes & ZYDIS_ATTRIB_HAS_MODRM ? full->raw.modrm.mod != MOD_REGISTER
                                                     : full->raw.disp.size != 0;
}

static bool is_rip_relative(const ZydisDecodedInstruction *full) {
    return full->attributes & ZYDIS_ATTRIB_HAS_MODRM && full->raw.modrm.mod == 0 &&
           full->raw.modrm.rm == RM_RIP && full->raw.disp.size == 32;
}

/* Only the stack, the module's data and TLS are trusted not to fault. In a fork child, and in a
 * core file, nothing would turn a stub's address back into the program's. */
static bool may_fault(const ZydisDecodedInstruction *full) {
    if (!uses_memory(full) || is_rip_relative(full)) return false;
    if (!(full->attributes & ZYDIS_ATTRIB_HAS_SIB) || full->raw.sib.index != SIB_NO_INDEX ||
        full->raw.rex.X || full->raw.rex.B)
        return true;
    bool absolute = full->raw.sib.base == SIB_NO_BASE && full->raw.modrm.mod == 0;
    return absolute ? !(full->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
                    : full->raw.sib.base != SIB_RSP;
}

static bool is_movable(const ZydisDecodedInstruction *full) {
    if (full->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
        full->attributes & (ZYDIS_ATTRIB_HAS_ADDRESSSIZE | ZYDIS_ATTRIB_IS_PRIVILEGED) ||
        full->mnemonic == ZYDIS_MNEMONIC_DIV || full->mnemonic == ZYDIS_MNEMONIC_IDIV)
        return false;
    if (full->mnemonic == ZYDIS_MNEMONIC_LEA) return true;
    switch (full->meta.category) {
    case ZYDIS_CATEGORY_DATAXFER:
        if (full->mnemonic == ZYDIS_MNEMONIC_MASKMOVDQU ||
            full->mnemonic == ZYDIS_MNEMONIC_MASKMOVQ)
            return false;
        return !may_fault(full);
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_POP: return !may_fault(full);
    case ZYDIS_CATEGORY_CONVERT:
        return full->meta.isa_ext != ZYDIS_ISA_EXT_SSE &&
               full->meta.isa_ext != ZYDIS_ISA_EXT_SSE2 && !uses_memory(full);
    default: return false;
    }
}

/* Zydis also calls reserved opcodes `nop`, but later processors give those a meaning. */
static bool is_plain_nop(const ZydisDecodedInstruction *full) {
    enum { SHORT_NOP = 0x90, LONG_NOP = 0x1f };
    return full->opcode == SHORT_NOP || full->opcode == LONG_NOP;
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *full) {
    switch (full->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL: return full->length == 2 ? INSTRUCTION_SYSCALL : INSTRUCTION_FIXED;
    case ZYDIS_MNEMONIC_INT3: return INSTRUCTION_BREAKPOINT;
    case ZYDIS_MNEMONIC_NOP: return is_plain_nop(full) ? INSTRUCTION_NOP : INSTRUCTION_FIXED;
    case ZYDIS_MNEMONIC_RET: return INSTRUCTION_RETURN;
    case ZYDIS_MNEMONIC_XBEGIN: return INSTRUCTION_FIXED;
    case ZYDIS_MNEMONIC_JMP:
        if (full->raw.imm[0].is_relative) return INSTRUCTION_BRANCH;
        /* Through a variable, it is a tail call. */
        return is_rip_relative(full) ? INSTRUCTION_FIXED : INSTRUCTION_COMPUTED_JUMP;
    default:
        if (full->meta.category == ZYDIS_CATEGORY_COND_BR && full->raw.imm[0].is_relative)
            return INSTRUCTION_BRANCH;
        return is_movable(full) ? INSTRUCTION_MOVABLE : INSTRUCTION_FIXED;
    }
}

bool instruction_decode(const uint8_t *code, size_t size, struct instruction *instruction) {
    ZydisDecodedInstruction full;
    if (ZYAN_FAILED(decode(&decoder, NULL, code, size, &full))) return false;
    *instruction = (struct instruction){.kind = kind_of(&full), .size = full.length};
    if (full.raw.imm[0].is_relative) {
        instruction->distance_at = full.raw.imm[0].offset;
        instruction->distance_size = full.raw.imm[0].size / 8;
        instruction->distance = (int32_t)full.raw.imm[0].value.s;
    } else if (is_rip_relative(&full)) {
        instruction->distance_at = full.raw.disp.offset;
        instruction->distance_size = sizeof(int32_t);
        instruction->distance = (int32_t)full.raw.disp.value;
    }
    return true;
}
