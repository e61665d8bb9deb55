#include "base/escape.h"
#include "db/store/database.h"
#include "query/cli/command.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

Exit Config(const Invocation& invocation) {
  const std::vector<std::string>& words = invocation.operands();
  if (words.size() == 2) {
    store::Database database = invocation.OpenDatabase(store::Access::kWrite);
    store::SetSetting(database, words[0], words[1]);
    return Exit::kDone;
  }
  const store::Database database = invocation.OpenDatabase();
  if (words.size() == 1) {
    const auto value = store::GetSetting(database, words[0]);
    if (invocation.format() == Format::kTable) {
      if (value) Print(Printable(*value) + '\n');
      return Exit::kDone;
    }
  }
  Table table(invocation.format(), {{"name"}, {"value", Fit::kShrink}, {"meaning", Fit::kDrop}});
  for (const store::Setting& setting : store::Settings()) {
    if (!words.empty() && words[0] != setting.name) continue;
    table.Add({std::string(setting.name), store::GetSetting(database, setting.name),
               std::string(setting.meaning)});
  }
  table.Print();
  return Exit::kDone;
}

const Registration kConfig({
    .name = "config",
    .purpose = Purpose::kVouch,
    .summary = "Show or change the settings that are kept in the database",
    .details = "An empty VALUE restores the default.",
    .example = "kerneldb config stale-days 90",
    .operands = {"[NAME [VALUE]]", 0, 2},
    .run = Config,
});

}  // namespace
}  // namespace kerneldb::query
