# The build types of `make sanitize`, for GCC, and of `make fuzz`, for Clang. Three of UBSan's checks
# are left out: they are slow to compile, and the accesses that they foresee stop AddressSanitizer.
string(JOIN " " checks -O1 -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS
  -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=null,object-size,vptr
  -fno-sanitize-recover=all)

# Clang takes GCC 12's own std::stable_sort for a use of what is deprecated.
set(CMAKE_CXX_FLAGS_FUZZ "${checks} -fsanitize=fuzzer-no-link -Wno-deprecated-declarations")

# As shared libraries, GCC's two runtimes cannot both write to log_path. So each program holds them,
# and exports them to the kernels that it loads. Checks by calls compile sooner than inline ones.
string(JOIN " " CMAKE_CXX_FLAGS_SANITIZE ${checks} -static-libasan -static-libubsan
  --param=asan-instrumentation-with-call-threshold=0)
set(CMAKE_EXE_LINKER_FLAGS_SANITIZE -rdynamic)
