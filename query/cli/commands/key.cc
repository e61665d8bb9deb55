#include "base/error.h"
#include "base/escape.h"
#include "db/store/trust.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

void PrintKeys(Format format, const std::vector<store::KnownKey>& keys) {
  if (format == Format::kTable && keys.empty()) {
    return Print("No keys. `kerneldb key trust FILE.pub --name NAME` adds one.\n");
  }
  const auto when = format == Format::kTable ? FormatDate : FormatTime;
  Table table(format, {{"name"},
                       {"status"},
                       {"trusted_at", Fit::kDrop},
                       {"revoked_at", Fit::kDrop},
                       {"fingerprint", Fit::kShrink}});
  for (const auto& [key, name, trusted_at, revoked_at] : keys) {
    table.Add({name, revoked_at ? Cell("revoked", Style::kBad) : Cell("trusted", Style::kGood),
               when(trusted_at), revoked_at ? Cell(when(*revoked_at)) : Cell(),
               key.Fingerprint().Text()});
  }
  table.Print();
}

void GenerateKey(Format format, const std::string& path) {
  const PrivateKey key = PrivateKey::Generate();
  WriteKeyPair(path, key);
  const std::string fingerprint = key.public_key().Fingerprint().Text();
  if (format == Format::kTable) {
    return Print(fmt::format(
        "Wrote the private key to {0}; keep it to yourself, and give it to --sign.\n"
        "Wrote the public key to {0}.pub; give it to those who should trust your runs.\n"
        "Fingerprint: {1}\n",
        Printable(path), fingerprint));
  }
  Table table(format, {{"private_key"}, {"public_key"}, {"fingerprint"}});
  table.Add({path, path + ".pub", fingerprint});
  table.Print();
}

// Returns the action, once its operand and flags are found to fit it.
std::string ReadKeyAction(const Invocation& invocation) {
  const std::map<std::string, std::string> operand_of = {
      {"generate", "FILE"}, {"trust", "FILE.pub"}, {"list", ""}, {"revoke", "NAME"}};
  const std::vector<std::string>& words = invocation.operands();
  const auto found = operand_of.find(words[0]);
  if (found == operand_of.end()) {
    throw UsageError("key takes generate, trust, list or revoke; not '{}'", words[0]);
  }
  const auto& [action, operand] = *found;
  if (operand.empty() && words.size() > 1) throw UsageError("unexpected argument '{}'", words[1]);
  if (!operand.empty() && words.size() < 2) throw UsageError("key {} needs {}", action, operand);
  if (invocation.Has("name") != (action == "trust")) {
    throw UsageError("key trust needs --name NAME, and nothing else takes it");
  }
  return action;
}

Exit ManageKeys(const Invocation& invocation) {
  const std::string action = ReadKeyAction(invocation);
  const std::string& operand = invocation.operands().back();
  if (action == "generate") {
    GenerateKey(invocation.format(), operand);
  } else if (action == "list") {
    PrintKeys(invocation.format(), store::ListKeys(invocation.OpenDatabase()));
  } else {
    store::Database database = invocation.OpenDatabase(store::Access::kWrite);
    PrintKeys(invocation.format(), {action == "trust" ? TrustKey(database, ReadPublicKey(operand),
                                                                 *invocation.Name("name"))
                                                      : RevokeKey(database, operand)});
  }
  return Exit::kDone;
}

const Registration kKey({
    .name = "key",
    .purpose = Purpose::kVouch,
    .summary = "Make signing keys, and say whose signatures this database trusts",
    .details = "  key generate FILE               Write a private key to FILE, and FILE.pub\n"
               "  key trust FILE.pub --name NAME  Let its signatures raise evidence levels\n"
               "  key list                        Show the trusted and the revoked keys\n"
               "  key revoke NAME                 Stop trusting it, for its past signatures too",
    .example = "kerneldb key trust lab.key.pub --name lab",
    .operands = {"generate|trust|list|revoke [FILE|NAME]", 1, 2},
    .flags = {{"name", "NAME", "What to call the key that is trusted"}},
    .run = ManageKeys,
});

}  // namespace
}  // namespace kerneldb::query
