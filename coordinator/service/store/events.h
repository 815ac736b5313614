// The outbox: the ordered table of events for webhooks, and how far each
// receiver has got in it.
#pragma once

#include <cstdint>
#include <optional>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/history.pb.h"

namespace samerig::store {

struct StoredEvent {
  int64_t position = 0;
  // A digest of the event. It serves as the delivery id, because positions are
  // reused after a backup is restored.
  int64_t digest = 0;
  v1::LabEvent event;
};

// Call it in the transaction that stores the cause. Adding an equal event again
// changes nothing.
void AddEvent(sql::Transaction& transaction, const v1::LabEvent& event);

// Registers the receiver if it is new, and returns the position of the last
// event that it is done with. A new receiver starts after all existing events.
int64_t AddReceiver(sql::Transaction& transaction, int64_t receiver);
void MarkDelivered(sql::Transaction& transaction, int64_t receiver,
                   int64_t position);

std::optional<StoredEvent> EventAfter(sql::Transaction& transaction,
                                      int64_t position);

}  // namespace samerig::store
