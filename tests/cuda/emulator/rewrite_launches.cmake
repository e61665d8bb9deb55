# Copies FROM to TO with CUDA's launch syntax made into C++; see Chevrons in dialect.h.
#   cmake -DFROM=kernel.cu -DTO=kernel.cc -P rewrite_launches.cmake
file(READ ${FROM} text)
string(REGEX REPLACE "(([A-Za-z0-9_]+)(<[^<>;]*>)?[ \n]*)<<<"
  "\\1 * ::kerneldb::emulator::Chevrons(\"\\2\", " text "${text}")
string(REPLACE ">>>(" ")(" text "${text}")
file(WRITE ${TO} "#line 1 \"${FROM}\"\n${text}")
