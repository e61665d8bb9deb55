// What is learnt from a module's text, without any Python.
#pragma once

#include <string>
#include <vector>

#include "db/model/record.h"
#include "engine/system/files.h"

namespace kerneldb::engine {

// The file, and those in and below its folder that it may import.
std::vector<SourceFile> ModuleSources(const Path& file);

// The text of `model`, an operation's own file, with its Model renamed ModelNew.
std::string ModuleStarter(const Path& model);

}  // namespace kerneldb::engine
