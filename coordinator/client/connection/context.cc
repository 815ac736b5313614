#include <absl/strings/str_cat.h>

#include <cstdlib>

#include "common/base/text.h"
#include "coordinator/client/connection/credentials.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/connection/local_lab.h"
#include "coordinator/client/console/command.h"

namespace samerig::cli {
namespace {

constexpr char kHowToGiveToken[] =
    "pass --token-file, set SAMERIG_TOKEN or run `samerig login`";

absl::Status CheckLocalUse(const CommonOptions& options, LabUse use) {
  if (use == LabUse::kRealLab) {
    return absl::InvalidArgumentError(absl::StrCat(
        "this needs a real lab, because a local one stops when samerig exits; ",
        kHowToGiveToken, ". To measure on this machine, use `samerig run`"));
  }
  if (use == LabUse::kMeasure && InCi() && !options.local) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no token, and CI is set, so this would measure the CI runner "
        "itself; ",
        kHowToGiveToken, ", or pass --local if that is what you want"));
  }
  return absl::OkStatus();
}

std::optional<std::string> ProjectOf(const CommonOptions& options) {
  if (options.project) return options.project;
  const char* text = std::getenv("SAMERIG_PROJECT");
  if (text == nullptr || *text == '\0') return std::nullopt;
  return ValidUtf8(text);
}

absl::StatusOr<std::unique_ptr<LabClient>> OpenLab(const CommonOptions& options,
                                                   LabUse use) {
  ASSIGN_OR_RETURN(const std::optional<rpc::Token> token, FindToken(options));
  if (token) {
    ASSIGN_OR_RETURN(auto connection,
                     rpc::Connection::Open(*token, {.server = options.server}));
    RETURN_IF_ERROR(connection->Channel().status());
    return std::make_unique<LabClient>(std::move(connection), nullptr);
  }
  RETURN_IF_ERROR(CheckLocalUse(options, use));
  ASSIGN_OR_RETURN(const Path home, Home());
  Note(absl::StrCat("Using a local lab on this machine, in ", home.string()));
  ASSIGN_OR_RETURN(std::unique_ptr<LocalLab> local, LocalLab::Join(home));
  std::shared_ptr<rpc::Connection> connection = local->connection();
  return std::make_unique<LabClient>(std::move(connection), std::move(local));
}

}  // namespace

Context::Context(CommonOptions options, std::vector<std::string> words)
    : options_(std::move(options)), words_(std::move(words)) {}

Context::~Context() = default;

absl::StatusOr<LabClient*> Context::Connect(LabUse use) {
  if (lab_ == nullptr) {
    ASSIGN_OR_RETURN(lab_, OpenLab(options_, use));
    lab_->set_project(ProjectOf(options_));
  }
  if (lab_->local() != nullptr) {
    RETURN_IF_ERROR(CheckLocalUse(options_, use));
    if (use == LabUse::kMeasure) RETURN_IF_ERROR(lab_->local()->StartAgent());
  }
  return lab_.get();
}

}  // namespace samerig::cli
