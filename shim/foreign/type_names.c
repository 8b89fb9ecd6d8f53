#include "shim/foreign/type_names.h"

static const char words[] =
    /* C */
    "bool _Bool size_t ptrdiff_t wchar_t wint_t char8_t char16_t char32_t sig_atomic_t time_t "
    "clock_t thrd_t intptr_t uintptr_t intmax_t uintmax_t int8_t int16_t int32_t int64_t uint8_t "
    "uint16_t uint32_t uint64_t int_least8_t int_least16_t int_least32_t int_least64_t "
    "uint_least8_t uint_least16_t uint_least32_t uint_least64_t int_fast8_t int_fast16_t "
    "int_fast32_t int_fast64_t uint_fast8_t uint_fast16_t uint_fast32_t uint_fast64_t "
    /* POSIX */
    "ssize_t off_t pid_t uid_t gid_t id_t idtype_t mode_t dev_t ino_t nlink_t blksize_t blkcnt_t "
    "fsblkcnt_t fsfilcnt_t key_t mqd_t nfds_t rlim_t clockid_t timer_t useconds_t suseconds_t "
    "socklen_t sa_family_t in_addr_t in_port_t cc_t speed_t tcflag_t pthread_t pthread_key_t "
    "locale_t iconv_t nl_item "
    /* BSD, glibc and Linux */
    "u_char u_short u_int u_long ushort uint ulong u_int8_t u_int16_t u_int32_t u_int64_t caddr_t "
    "off64_t loff_t ino64_t error_t eventfd_t sighandler_t compar_fn_t s8 s16 s32 s64 u8 u16 u32 "
    "u64 le16 le32 le64 be16 be32 be64 "
    /* arrays, which a parameter turns into pointers */
    "va_list gnuc_va_list jmp_buf sigjmp_buf";

static const char *const names[VALUE_TYPES] = {
    [VALUE_WORD] = words,
    [VALUE_INT128] = "__int128_t __uint128_t",
    [VALUE_FLOAT] = "float_t _Float32",
    [VALUE_DOUBLE] = "double_t _Float64 _Float32x",
    [VALUE_LONG_DOUBLE] = "_Float64x __float80",
};

static bool look_up(struct token name, enum value_type *type) {
    for (*type = 0; *type < VALUE_TYPES; ++*type)
        if (names[*type] && token_is(name, names[*type])) return true;
    return false;
}

bool type_name_lookup(struct token name, enum value_type *type) {
    if (look_up(name, type)) return true;
    /* glibc's headers say __off_t for off_t. */
    struct excerpt text = name.text;
    if (text.length < 3 || text.start[0] != '_' || text.start[1] != '_') return false;
    name.text = (struct excerpt){text.start + 2, text.length - 2};
    return look_up(name, type);
}
