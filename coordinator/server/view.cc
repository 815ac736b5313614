#include "coordinator/server/view.h"

namespace samerig::server {
namespace {

class View : public web::LabView {
 public:
  View(Parts& parts, const server::Metrics& metrics,
       const Certificates& certificates)
      : parts_(parts), metrics_(metrics), certificates_(certificates) {}

  absl::StatusOr<v1::TokenInfo> CheckViewer(const std::string& text) override {
    const absl::StatusOr<rpc::Token> whole = rpc::ParseToken(text);
    ASSIGN_OR_RETURN(
        v1::TokenInfo token,
        parts_.keyring.Check(
            access::Keyring::Hash(whole.ok() ? whole->secret : text),
            ReadClock().unix_ms));
    RETURN_IF_ERROR(access::Authorize(token, "BatchService.GetReport"));
    return token;
  }

  absl::StatusOr<std::vector<v1::Machine>> Machines() override {
    return ReadMachines(parts_, "");
  }

  absl::StatusOr<v1::WhyResponse> Why(uint64_t batch) override {
    return parts_.engine.Ask(
        [&](const state::Lab& lab, Now now) { return lab.Why(batch, now); });
  }

  absl::StatusOr<std::optional<v1::WatchResponse>> Progress(
      uint64_t batch) override {
    return parts_.engine.Ask([&](const state::Lab& lab, Now now) {
      return lab.Progress(batch, now);
    });
  }

  store::Store& store() override { return parts_.store; }
  store::BlobStore& blobs() override { return parts_.blobs; }
  absl::Status Health() override { return parts_.engine.Health(); }

  std::string Metrics() override {
    const auto gauges = parts_.engine.Ask(
        [](const state::Lab& lab, Now now) { return lab.ReadGauges(now); });
    if (!gauges.ok()) return "";
    std::error_code error;
    const auto space = std::filesystem::space(parts_.options.blobs, error);
    return metrics_.Scrape(
        {.lab = *gauges,
         .store_works = Health().ok(),
         .certificate_expiry_seconds = certificates_.expiry_seconds(),
         .free_bytes = error ? 0 : space.available});
  }

 private:
  Parts& parts_;
  const server::Metrics& metrics_;
  const Certificates& certificates_;
};

}  // namespace

std::unique_ptr<web::LabView> MakeView(Parts& parts, const Metrics& metrics,
                                       const Certificates& certificates) {
  return std::make_unique<View>(parts, metrics, certificates);
}

}  // namespace samerig::server
