// Matches the two sides of `compare`, and says where they are not comparable.
#pragma once

#include <span>
#include <vector>

#include "query/analysis/verdict.h"

namespace kerneldb::query {

// Not yet judged.
Change PairUp(const store::Database& database, const store::Series& before,
              const store::Series& after);

// Pairs series of one operation, sizes and dtype; those without a partner have one side empty.
// Entrants, machines and protocols are mixed only as far as it takes to find any pair at all.
std::vector<Change> MatchSeries(const store::Database& database,
                                std::span<const store::Series> before,
                                std::span<const store::Series> after);

}  // namespace kerneldb::query
