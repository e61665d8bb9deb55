#include "query/cli/dispatch.h"

int main(int argc, char** argv) {
  return static_cast<int>(kerneldb::query::Dispatch({argv + 1, argv + argc}));
}
