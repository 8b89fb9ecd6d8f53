#include "shim/foreign/type_names.h"

static const char *const names[VALUE_TYPES] = {
    [VALUE_INT8] = "int8_t int_least8_t int_fast8_t s8 __s8",
    [VALUE_UINT8] = "bool _Bool uint8_t uint_least8_t uint_fast8_t u_int8_t u8 __u8 u_char char8_t "
                    "cc_t",
    [VALUE_INT16] = "int16_t int_least16_t s16 __s16",
    [VALUE_UINT16] = "uint16_t uint_least16_t u_int16_t u16 __u16 __le16 __be16 u_short ushort "
                     "char16_t in_port_t sa_family_t",
    [VALUE_INT32] = "int32_t int_least32_t s32 __s32 wchar_t pid_t clockid_t key_t mqd_t error_t "
                    "sig_atomic_t nl_item",
    [VALUE_UINT32] = "uint32_t uint_least32_t u_int32_t u32 __u32 __le32 __be32 u_int uint "
                     "char32_t wint_t uid_t gid_t id_t idtype_t mode_t socklen_t useconds_t "
                     "in_addr_t speed_t tcflag_t pthread_key_t",
    [VALUE_INT64] = "int64_t int_least64_t int_fast16_t int_fast32_t int_fast64_t s64 __s64 "
                    "intptr_t intmax_t ptrdiff_t ssize_t off_t off64_t loff_t time_t clock_t "
                    "suseconds_t blksize_t blkcnt_t",
    [VALUE_UINT64] = "uint64_t uint_least64_t uint_fast16_t uint_fast32_t uint_fast64_t u_int64_t "
                     "u64 __u64 __le64 __be64 u_long ulong uintptr_t uintmax_t size_t dev_t ino_t "
                     "ino64_t nlink_t nfds_t rlim_t fsblkcnt_t fsfilcnt_t eventfd_t pthread_t "
                     "thrd_t",
    [VALUE_INT128] = "__int128_t __uint128_t",
    [VALUE_FLOAT] = "float_t _Float32",
    [VALUE_DOUBLE] = "double_t _Float64 _Float32x",
    [VALUE_LONG_DOUBLE] = "_Float64x __float80",
    /* Those that are arrays become pointers as parameters, and cannot be returned. */
    [VALUE_POINTER] = "caddr_t timer_t locale_t iconv_t sighandler_t compar_fn_t va_list "
                      "gnuc_va_list jmp_buf sigjmp_buf",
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
