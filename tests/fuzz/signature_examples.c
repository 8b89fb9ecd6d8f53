/* Declarations as headers have them, and mistakes with what is said about them. */
#include "signature_shape.h"

#define UNKNOWN "!write the plain C type, or a typedef, for "
#define BY_VALUE "!only scalars and pointers can be passed, not "
#define NO_FUNCTION "!it is not a declaration like long crunch(long, void *)"

static const char *const examples[][2] = {
    {" ;; /* nothing */ ", ""},
    {"long crunch(long, double); void flush(void *)", "crunch w(wd); flush v(w)"},
    {"int f(); int g(void);", "f w(); g w()"},
    {"long double f(double long, long unsigned long int x)", "f l(lw)"},
    {"double complex cpow(double complex, float _Complex)", "cpow D(DF)"},
    {"unsigned __int128 f(__uint128_t)", "f q(q)"},
    {"enum mode f(enum mode m, bool, _Bool, uint8_t, __off64_t)", "f w(wwwww)"},
    {"FILE *f(sqlite3 **, const struct x *const, union y *, DIR &dir)", "f w(wwww)"},
    {"double f(double row[3], double grid[][4], float v[static 2], double (x))", "f d(wwwd)"},
    {"void (*signal(int sig, void (*handler)(int)))(int)", "signal w(ww)"},
    {"double (*f(double (*)(struct x, ...), double g(double), double (double)))[2]", "f w(www)"},
    {"int (isalpha)(int)", "isalpha w(w)"},
    {"extern ssize_t pread (int __fd, void *__buf, size_t __nbytes,\n\t__off_t __offset) __wur\n"
     "    __attr_access ((__write_only__, 2, 3));",
     "pread w(wwww)"},
    {"extern int stat (const char *__restrict, struct stat *) __asm__ (\"\" \"stat64\") __THROW;",
     "stat64 w(ww)"},
    {"ZEXTERN int ZEXPORT deflate(z_stream FAR *strm, int flush);", "deflate w(ww)"},
    {"API __attribute__((pure)) enum e f(handle_t __attribute__((unused)) *h)", "f w(w)"},
    {"SQLITE_API sqlite3_value *sqlite3_value_dup(const sqlite3_value*);",
     "sqlite3_value_dup w(w)"},
    {"[[nodiscard]] __attribute__((visibility(\"a;)\"))) float f([[maybe_unused]] int x) noexcept",
     "f f(w)"},
    {"#ifdef __cplusplus\r\nextern \"C\" {\r\n#endif\r\n#define A \\\r\n 1;\r\nint f(int); // "
     "x;\r\n}",
     "f w(w)"},
    {"extern \"C\" int f(int /* a; b */ x)", "f w(w)"},
    {"\xef\xbb\xbfint\xc2\xa0"
     "f(int)",
     "f w(w)"},
    {"typedef float real, *reals, row[4]; typedef real fn(real); real f(real, reals, row, fn)",
     "f f(fwww)"},
    {"typedef struct { int a; int b; } pair; struct x; enum e { A, B }; int f(pair *)", "f w(w)"},
    {"static inline int twice(int x) { return 2 * x; } int f(int);", "f w(w)"},
    {"long f(long)\nvoid g(double)\r\nFILE *h(void)", "f w(w); g v(d); h w()"},

    {"crunch", NO_FUNCTION},
    {"crunch(long)", NO_FUNCTION},
    {"int (*pointer)(int)", NO_FUNCTION},
    {"long crunch(", "!it ends too soon"},
    {"long crunch(long; int f(int)", "!it ends too soon; f w(w)"},
    {"long f(long) void g(void)", "!a semicolon is missing before void"},
    {"long f(long), g(long)", "!unexpected ,"},
    {"long f(long a double b)", "!unexpected double"},
    {"long f(long size_t b)", "!a comma may be missing before size_t"},
    {"long f(long,)", "!unexpected )"},
    {"int f(int) /* unclosed", "!unexpected /"},
    {"int f(int, void)", "!a parameter cannot be void"},
    {"short long f(void); unsigned float g(void)",
     "!there is no type short long; !there is no type unsigned float"},
    {"int f(void)[3]", "!a function cannot return an array or a function"},
    {"int printf(const char *, ...)", "!variadic functions are not supported"},
    {"div_t div(int, int); int f(const real x)", UNKNOWN "div_t; " UNKNOWN "real"},
    {"ZEXTERN uLong ZEXPORT compressBound(uLong n)", UNKNOWN "uLong"},
    {"_Float128 f(void); int g(__m128)", UNKNOWN "_Float128; " UNKNOWN "__m128"},
    {"struct x f(void); int g(union y y)", BY_VALUE "struct x; " BY_VALUE "union y"},
    {"typedef struct { int a; } pair; int f(pair)", BY_VALUE "pair"},
    {"int __attribute__((ms_abi)) f(int)", "!unsupported attribute ms_abi"},
    {"int (((((((((((((((((((f)))))))))))))))))))(int)", "!its brackets nest too deeply"},
};

static bool takes_parameters(int count) {
    char text[1024], *end = stpcpy(text, "int f(int");
    for (int i = 1; i < count; i++) end = stpcpy(end, ",int");
    stpcpy(end, ")");
    struct signature signature;
    return signature_next(&(struct signature_list){.rest = text}, &signature) && !signature.problem;
}

int main(void) {
    bool good = true;
    for (size_t i = 0; i < sizeof examples / sizeof examples[0]; i++)
        good &= has_shape(examples[i][0], examples[i][1]);
    REQUIRE(takes_parameters(SIGNATURE_MAX_PARAMETERS));
    REQUIRE(!takes_parameters(SIGNATURE_MAX_PARAMETERS + 1));
    return !good;
}
