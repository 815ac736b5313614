// Where a job holds secrets: in its secret variables, and wherever else it
// repeats one of their values.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <string>
#include <vector>

#include "common/secrets/redactor.h"
#include "samerig/v1/job.pb.h"

namespace samerig::secrets {

using Env = google::protobuf::Map<std::string, std::string>;

// The job's environment, and that of each side.
std::vector<Env*> EnvsOf(v1::JobSpec& job);
std::vector<const Env*> EnvsOf(const v1::JobSpec& job);

// The strings that are used only to run the job: its commands, its links and
// the values of its non-secret variables.
std::vector<std::string*> RunTextsOf(v1::JobSpec& job);

// The secrets to remove from text, as a map from each value to its variable's
// name. A value that is part of the job's name, or of a metric's, is public and
// is not listed.
std::map<std::string, std::string> RemovableSecretsOf(const v1::JobSpec& job);

Redactor RedactorOf(const v1::JobSpec& job);
// Covers the secrets of all the batch's jobs.
Redactor RedactorOf(const v1::BatchSpec& batch);

// The job of `samerig run -- COMMAND` is named after that command, which may
// repeat a secret.
void RedactCommandsName(v1::JobSpec& job);

// The message for a job whose `lost_secrets` could not be decrypted.
std::string DescribeLost(const v1::JobSpec& job);

// The placeholder for a secret that a command or other run text repeats, such
// as `***HF_TOKEN***`. It names the variable so that someone who reruns the job
// can supply their own value.
std::string MaskOf(const std::string& name);

// Replaces each secret variable's value with `in_variable(name, value)`, and
// each repeat of it in RunTextsOf(job) with `in_text(name, value)`.
using Replacement =
    absl::FunctionRef<std::string(const std::string&, const std::string&)>;
void ReplaceSecrets(v1::JobSpec& job, Replacement in_variable,
                    Replacement in_text);

// Masks every secret, so that the job can be shown.
void MaskSecrets(v1::JobSpec& job);

}  // namespace samerig::secrets
