#include "recorder/tracer/response_readers.h"

#include <criterion/criterion.h>
#include <glib.h>

static void expect_each(enum response_syntax syntax, const char *const *commands)
{
    for (; *commands; commands++) {
        g_auto(GStrv) argv = g_strsplit(*commands, " ", -1);
        cr_expect_eq(response_readers_find(argv, ""), syntax, "%s", *commands);
    }
}

#define EXPECT(syntax, ...) expect_each(syntax, (const char *const[]){__VA_ARGS__, NULL})

Test(response_readers, toolchains_under_their_many_names)
{
    EXPECT(RESPONSE_QUOTED, "cc", "/usr/bin/g++-12", "clang-17.0", "aarch64-linux-gnu-gcc-13",
           "x86_64-w64-mingw32-g++-posix", "arm-none-eabi-as", "llvm-ar-15", "gcc-ar", "ld.lld",
           "wasm-ld", "rust-lld", "collect2", "cc1plus", "javac", "ccache distcc cc",
           "ccache debug=true gcc", "zig cc", "dotnet exec /sdk/csc.dll", "/go/pkg/tool/x/link");
    EXPECT(RESPONSE_LINES, "rustc", "sccache /bin/rustc");
    EXPECT(RESPONSE_JAVA, "java");
    cr_expect_eq(response_readers_find((char *[]){"mine", NULL}, "/bin/gcc-12"), RESPONSE_QUOTED);
}

Test(response_readers, no_other_program)
{
    EXPECT(RESPONSE_NONE, "vault kv put", "curl", "./upload.sh", "upload-as", "send-to-cc",
           "aria2c", "ldapadd", "tool gcc", "ccache curl", "ccache @gcc", "dotnet run",
           "gcc/upload", "link", "cc-test-reporter", "");
}
