# Builds the tests' programs into the current folder, laid out as tests/CMakeLists.txt does.
# tools/systems gives TESTS, CASES, and the compilers of tools/packaging/toolchain.sh.

FLAGS = -O2 -pthread -D_GNU_SOURCE \
        -include $(TESTS)/systems/newer_functions.h -I$(TESTS)/cases -I$(TESTS)/../include
LIBRARIES = -rdynamic -Wl,-rpath,'$$ORIGIN/lib' -lm -ldl -lrt -lanl -lutil

# A program that glibc 2.28 cannot build is built for this machine's, and runs on fewer systems.
NEWER_CC = env -u C_INCLUDE_PATH cc

# $(call folder,SOURCES,OUTPUT[,NAMES]): with no NAMES, every program in SOURCES.
define folder
all: $(addprefix $2/,$(or $3,$(basename $(notdir $(wildcard $(TESTS)/$1/*.c $(TESTS)/$1/*.cpp)))))
all: $(patsubst $(TESTS)/$1/lib/%.c,$2/lib/lib%.so,$(wildcard $(TESTS)/$1/lib/*.c))
$2/%: $(TESTS)/$1/%.c $(wildcard $(TESTS)/$1/*.h) | $2/lib
	$$(CC) -std=gnu11 -Werror=implicit-function-declaration $$(FLAGS) $$< -o $$@ -Wl,--as-needed $$(LIBRARIES) \
	    2>/dev/null || $$(NEWER_CC) $$(FLAGS) $$< -o $$@ -Wl,--as-needed $$(LIBRARIES)
$2/%: $(TESTS)/$1/%.cpp $(wildcard $(TESTS)/$1/*.h) | $2/lib
	$$(CXX) -std=gnu++20 $$(FLAGS) $$< -o $$@ -Wl,--as-needed $$(LIBRARIES)
$2/lib/lib%.so: $(TESTS)/$1/lib/%.c | $2/lib
	$$(CC) -std=gnu11 -Werror=implicit-function-declaration $$(FLAGS) -shared -fPIC $$< -o $$@
$2/lib:
	mkdir -p $$@ && cp "$$$$($$(CXX) -print-file-name=libstdc++.so.6)" $$@
endef

all:
$(eval $(call folder,cases,cases,$(CASES)))
$(eval $(call folder,product/programs,programs,$(basename $(notdir $(wildcard \
    $(addprefix $(TESTS)/product/programs/,foreign_* yield_* control.c count_stack_faults.c echo_clients.c \
    gather.c generator.c join_many.c))))))
$(eval $(call folder,workloads,workloads,chaos spawn coecho conaps swap))

all: programs/namesake programs/libnamesake.so
programs/namesake: $(TESTS)/systems/namesake.c | programs/lib
	$(CC) $(FLAGS) -DPROGRAM $< -o $@ -ldl
programs/libnamesake.so: $(TESTS)/systems/namesake.c | programs/lib
	$(CC) -shared -fPIC $< -o $@
