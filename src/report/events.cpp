#include "report/events.h"

#include <events.pb.h>
#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>

#include "base/error.h"
#include "base/log.h"
#include "model/inference.h"

namespace paceline {
namespace {

using events::Event;

constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr size_t kChecksumBytes = sizeof(uint32_t);

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// CRC-32C, masked as TensorFlow's records have it.
std::string checksum_of(std::string bytes) {
  constexpr uint32_t kMask = 0xA282EAD8;
  const uint32_t crc =
      ~crc32_iscsi(reinterpret_cast<uint8_t*>(bytes.data()), static_cast<int>(bytes.size()), ~0U);
  return bytes_of<uint32_t>(std::rotr(crc, 15) + kMask);
}

std::string framed(const std::string& payload) {
  const std::string length = bytes_of<uint64_t>(payload.size());
  return length + checksum_of(length) + payload + checksum_of(payload);
}

Event event_at(int64_t step) {
  Event event;
  event.set_wall_time(
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count());
  event.set_step(step);
  return event;
}

void add_scalar(Event& event, const std::string& tag, double value) {
  events::Scalar& scalar = *event.mutable_summary()->add_scalar();
  scalar.set_tag(tag);
  scalar.set_value(static_cast<float>(value));
}

/// Of the sound records at the start of a file that are of no later step.
size_t bytes_up_to(int64_t step, std::string_view content) {
  std::string_view rest = content;
  while (rest.size() > kLengthBytes + kChecksumBytes) {
    uint64_t length = 0;
    std::memcpy(&length, rest.data(), kLengthBytes);
    const std::string payload(rest.substr(kLengthBytes + kChecksumBytes, length));
    const std::string record = framed(payload);
    Event event;
    if (!rest.starts_with(record) || !event.ParseFromString(payload) || event.step() > step) break;
    rest.remove_prefix(record.size());
  }
  return content.size() - rest.size();
}

/// The time, as is usual, unless a clock was ahead.
int64_t next_file_number(const std::vector<int64_t>& earlier) {
  return std::max(static_cast<int64_t>(event_at(0).wall_time()),
                  earlier.empty() ? 0 : earlier.front() + 1);
}

/// A TensorBoard that has already read later steps drops them at the start's marker.
std::string opening_records(int64_t first_step) {
  Event version = event_at(0);
  version.set_file_version("brain.Event:2");
  Event start = event_at(first_step);
  start.mutable_session_log()->set_status(events::SessionLog::START);
  return framed(version.SerializeAsString()) + framed(start.SerializeAsString());
}

std::vector<Event> events_of(const Progress& progress) {
  std::vector<Event> events;
  for (const CurvePoint& point : progress.curve) {
    Event& event = events.emplace_back(event_at(point.step));
    add_scalar(event, "train/loss", point.loss);
    if (point.accuracy) add_scalar(event, "train/accuracy", *point.accuracy);
    add_scalar(event, "train/learning_rate", point.learning_rate);
  }
  Event& event = events.emplace_back(event_at(progress.step));
  if (progress.ends_epoch) {
    add_scalar(event, "epoch/loss", progress.epoch_loss);
    if (progress.epoch_accuracy) add_scalar(event, "epoch/accuracy", *progress.epoch_accuracy);
  }
  if (progress.validation) {
    add_scalar(event, "validation/loss", progress.validation->loss);
    for (const auto& [name, score] : named_scores(*progress.validation))
      add_scalar(event, std::string("validation/") + name, score);
  }
  return events;
}

}  // namespace

EventLog::EventLog(const RunFolder& folder, int64_t steps_done) : steps_done_(steps_done) {
  try {
    const std::vector<int64_t> earlier = folder.events_numbers();
    for (const int64_t number : earlier) {
      const std::filesystem::path file = folder.events_file(number);
      std::filesystem::resize_file(file, bytes_up_to(steps_done, MappedFile(file).text()));
    }
    file_.emplace(folder.events_file(next_file_number(earlier)), 0)
        .append(opening_records(steps_done + 1));
  } catch (const std::runtime_error& error) {
    give_up(error.what());
  }
}

void EventLog::observe(const Progress& progress) {
  if (!file_) return;
  std::string records;
  for (const Event& event : events_of(progress)) {
    // A finished run that is resumed reports its last step again.
    if (event.has_summary() && event.step() > steps_done_)
      records += framed(event.SerializeAsString());
  }
  try {
    file_->append(records);
  } catch (const RunError& error) {
    give_up(error.what());
  }
}

void EventLog::give_up(std::string_view reason) {
  log::train.warn(fmt::format("{}; the run goes on without TensorBoard's events", reason));
  file_.reset();
}

}  // namespace paceline
