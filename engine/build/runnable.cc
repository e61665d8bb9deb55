#include "engine/build/runnable.h"

namespace kerneldb::engine {
namespace {

class RenamedRunnable : public Runnable {
 public:
  RenamedRunnable(std::shared_ptr<Runnable> runnable, Identity identity)
      : runnable_(std::move(runnable)), identity_(std::move(identity)) {}

  const Identity& identity() const override { return identity_; }
  std::string device_kind() const override { return runnable_->device_kind(); }
  Built Build(const Device& device) override { return runnable_->Build(device); }

 private:
  std::shared_ptr<Runnable> runnable_;
  Identity identity_;
};

}  // namespace

std::shared_ptr<Runnable> WithEntrant(std::shared_ptr<Runnable> runnable, std::string entrant) {
  Identity identity = runnable->identity();
  identity.entrant = std::move(entrant);
  return std::make_shared<RenamedRunnable>(std::move(runnable), std::move(identity));
}

std::shared_ptr<Runnable> WithOrigin(std::shared_ptr<Runnable> copy,
                                     std::optional<std::string> commit, std::string flags) {
  Identity identity = copy->identity();
  identity.commit = std::move(commit);
  identity.flags = std::move(flags);
  return std::make_shared<RenamedRunnable>(std::move(copy), std::move(identity));
}

}  // namespace kerneldb::engine
