#include "common/secrets/results.h"

#include "common/base/text.h"

namespace samerig::secrets {
namespace {

// Masking a partial secret can split a character, so the UTF-8 is repaired.
void Clean(const Redactor& redactor, std::string* text) {
  *text = ValidUtf8(redactor.RedactMessage(*text));
}

void Clean(const Redactor& redactor,
           google::protobuf::RepeatedPtrField<std::string>* texts) {
  for (std::string& text : *texts) Clean(redactor, &text);
}

void Clean(const Redactor& redactor, v1::Profile& profile) {
  for (v1::Profile::Function& function : *profile.mutable_functions()) {
    Clean(redactor, function.mutable_name());
    Clean(redactor, function.mutable_file());
  }
  for (v1::Profile::Frame& frame : *profile.mutable_frames())
    Clean(redactor, frame.mutable_name());
  Clean(redactor, profile.mutable_warnings());
}

}  // namespace

void RedactSample(const Redactor& redactor, v1::Sample& sample) {
  if (redactor.empty()) return;
  Clean(redactor, sample.mutable_benchmark());
  Clean(redactor, sample.mutable_metric());
  Clean(redactor, sample.mutable_unit());
}

void RedactFailure(const Redactor& redactor, v1::Failure& failure) {
  if (redactor.empty()) return;
  Clean(redactor, failure.mutable_benchmark());
  Clean(redactor, failure.mutable_detail());
  Clean(redactor, failure.mutable_command());
  failure.set_output_tail(
      ValidUtf8(redactor.RedactExcerpt(failure.output_tail())));
}

void RedactBlock(const Redactor& redactor, v1::Block& block) {
  if (redactor.empty()) return;
  for (v1::Launch& launch : *block.mutable_launches()) {
    for (v1::Sample& sample : *launch.mutable_samples())
      RedactSample(redactor, sample);
    Clean(redactor, launch.mutable_answers());
    Clean(redactor, launch.mutable_build_type());
  }
  Clean(redactor, block.mutable_disturbed());
}

void RedactOutcome(const Redactor& redactor, v1::AttemptOutcome& outcome) {
  if (redactor.empty()) return;
  for (v1::Result& result : *outcome.mutable_results()) {
    Clean(redactor, result.mutable_benchmark());
    Clean(redactor, result.mutable_metric());
    Clean(redactor, result.mutable_unit());
    Clean(redactor, result.mutable_reason());
    Clean(redactor, result.mutable_warnings());
  }
  for (v1::Failure& failure : *outcome.mutable_failures())
    RedactFailure(redactor, failure);
  if (outcome.has_lab_fault())
    RedactFailure(redactor, *outcome.mutable_lab_fault());
  for (v1::Skip& skip : *outcome.mutable_skipped()) {
    Clean(redactor, skip.mutable_benchmark());
    Clean(redactor, skip.mutable_reason());
  }
  Clean(redactor, outcome.mutable_warnings());
  Clean(redactor, outcome.mutable_base_loaded());
  Clean(redactor, outcome.mutable_candidate_loaded());
  if (outcome.has_profile()) Clean(redactor, *outcome.mutable_profile());
}

void RedactBatch(const Redactor& redactor, v1::BatchSpec& spec) {
  if (redactor.empty()) return;
  Clean(redactor, spec.mutable_name());
  Clean(redactor, spec.mutable_command_line());
  Clean(redactor, spec.mutable_notes());
  Clean(redactor, spec.mutable_build_command());
}

}  // namespace samerig::secrets
