#include "engine/build/runnable.h"

namespace kerneldb::engine {
namespace {

class RenamedRunnable : public Runnable {
 public:
  RenamedRunnable(std::shared_ptr<Runnable> runnable, Identity identity,
                  std::map<std::string, std::string> variables = {})
      : runnable_(std::move(runnable)),
        identity_(std::move(identity)),
        variables_(std::move(variables)) {}

  const Identity& identity() const override { return identity_; }
  std::string device_kind() const override { return runnable_->device_kind(); }
  Built Build(const Device& device) override {
    Built built = runnable_->Build(device);
    for (const auto& [name, value] : variables_) built.worker.variables[name] = value;
    return built;
  }

 private:
  std::shared_ptr<Runnable> runnable_;
  Identity identity_;
  std::map<std::string, std::string> variables_;
};

}  // namespace

std::shared_ptr<Runnable> WithEntrant(std::shared_ptr<Runnable> runnable, std::string entrant) {
  Identity identity = runnable->identity();
  identity.entrant = std::move(entrant);
  return std::make_shared<RenamedRunnable>(std::move(runnable), std::move(identity));
}

std::shared_ptr<Runnable> WithOrigin(std::shared_ptr<Runnable> copy,
                                     std::optional<std::string> commit, std::string flags,
                                     std::map<std::string, std::string> variables) {
  Identity identity = copy->identity();
  identity.commit = std::move(commit);
  identity.flags = std::move(flags);
  return std::make_shared<RenamedRunnable>(std::move(copy), std::move(identity),
                                           std::move(variables));
}

}  // namespace kerneldb::engine
