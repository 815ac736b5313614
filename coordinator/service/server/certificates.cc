#include "coordinator/service/server/certificates.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "coordinator/service/access/authority.h"
#include "coordinator/service/server/network.h"

namespace samerig::server {
namespace {

constexpr char kAuthoritySetting[] = "authority";

absl::StatusOr<access::Certificate> ReadCertificateFile(const Path& path) {
  ASSIGN_OR_RETURN(const std::string pem, ReadFile(path));
  auto certificate = access::ReadCertificate(pem);
  RETURN_IF_ERROR(Annotate(certificate.status(), path.string()));
  return certificate;
}

}  // namespace

Certificates::Certificates(const Options& options)
    : options_(options),
      folder_(Path(options.data) / "tls"),
      admins_own_(!options.tls_certificate.empty()),
      // The key and the certificate share one file, so that they are replaced
      // together.
      chain_file_(admins_own_ ? Path(options.tls_certificate)
                              : folder_ / "server.pem"),
      key_file_(admins_own_ ? Path(options.tls_key) : chain_file_) {}

absl::Status Certificates::Open(store::Store& store) {
  if (admins_own_) return CheckAdminsOwn();
  absl::StatusOr<std::string> stored = store.ReadSetting(kAuthoritySetting);
  if (absl::IsNotFound(stored.status())) {
    stored = access::MakeAuthority(absl::Now());
    RETURN_IF_ERROR(store.WriteSetting(kAuthoritySetting, *stored));
  }
  ASSIGN_OR_RETURN(authority_, std::move(stored));
  ASSIGN_OR_RETURN(const auto authority, access::ReadCertificate(authority_));
  trust_.authority = authority.der;
  // If the certificate on disk is still valid, a failure to renew it (as on a
  // full disk) does not stop the start.
  if (const auto kept = ReadFile(chain_file_);
      kept.ok() && access::CheckCertificate(*kept, *kept, authority_).ok()) {
    if (const absl::Status status = Issue(); !status.ok()) {
      LogWarning("cannot renew the certificate: %s", status.message());
    }
    return absl::OkStatus();
  }
  return Issue();
}

absl::Status Certificates::OpenOnStandby(store::Store& store) {
  if (admins_own_) return CheckAdminsOwn();
  ASSIGN_OR_RETURN(authority_, store.ReadSetting(kAuthoritySetting));
  if (const auto kept = ReadCertificateFile(chain_file_); kept.ok()) {
    expiry_seconds_ = absl::ToUnixSeconds(kept->expiry);
  }
  return RenewIfDue();
}

absl::Status Certificates::RenewIfDue() {
  const absl::Duration now = ReadClock().steady;
  if (now < next_check_) return absl::OkStatus();
  next_check_ = now + reread_interval();
  if (admins_own_) {
    ASSIGN_OR_RETURN(const auto current, ReadCertificateFile(chain_file_));
    expiry_seconds_ = absl::ToUnixSeconds(current.expiry);
    return absl::OkStatus();
  }
  const absl::Duration left =
      absl::FromUnixSeconds(expiry_seconds_) - absl::Now();
  return left > options_.certificate_lifetime * 2 / 3 ? absl::OkStatus()
                                                      : Issue();
}

absl::Duration Certificates::reread_interval() const {
  return std::clamp(options_.certificate_lifetime / 10, absl::Seconds(1),
                    absl::Seconds(10));
}

absl::Status Certificates::CheckAdminsOwn() {
  ASSIGN_OR_RETURN(const auto own, ReadCertificateFile(chain_file_));
  ASSIGN_OR_RETURN(const auto root,
                   ReadCertificateFile(options_.tls_authority));
  ASSIGN_OR_RETURN(const std::string chain, ReadFile(chain_file_));
  ASSIGN_OR_RETURN(const std::string key, ReadFile(key_file_));
  RETURN_IF_ERROR(Annotate(access::CheckCertificate(chain, key, root.pem),
                           chain_file_.string()));
  trust_.authority = root.der;
  trust_.server_name = own.name;
  expiry_seconds_ = absl::ToUnixSeconds(own.expiry);
  return absl::OkStatus();
}

absl::Status Certificates::Issue() {
  const absl::Time expiry = absl::Now() + options_.certificate_lifetime;
  ASSIGN_OR_RETURN(const std::string pem,
                   access::IssueCertificate(authority_, rpc::kServerName,
                                            HostsOf(options_), expiry));
  ASSIGN_OR_RETURN(const auto authority, access::ReadCertificate(authority_));
  RETURN_IF_ERROR(MakeFolders(folder_, 0700));
  RETURN_IF_ERROR(ReplaceFile(chain_file_, pem, 0600));
  // For browsers, curl and Prometheus.
  const Path public_file = folder_ / "authority.crt";
  if (ReadFile(public_file).value_or("") != authority.pem) {
    RETURN_IF_ERROR(ReplaceFile(public_file, authority.pem));
  }
  expiry_seconds_ = absl::ToUnixSeconds(expiry);
  return absl::OkStatus();
}

}  // namespace samerig::server
