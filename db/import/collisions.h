// Keeps the cases of one file from displacing one another.
//
// Of an entrant's runs in one series only the newest stands, and `gate` judges only that. So two
// cases that shared a series and a date would hide one of them.
#pragma once

#include <vector>

#include "db/import/cases.h"

namespace kerneldb {

// Every case has its entrant, hardware and date. Afterwards, no two share a series and a date:
// - Devices of one model get names of their own.
// - Cases with one `entry` are repetitions, and become one.
// - Of the others, the one with the shortest name keeps the series, as it would if it were alone.
//   The rest get operations that are named after them.
// Each of these is said in a warning.
void ResolveCollisions(std::vector<Case>& cases, ImportSink& sink);

}  // namespace kerneldb
