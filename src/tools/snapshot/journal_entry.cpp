#include "tools/snapshot/journal_entry.h"

#include <variant>

namespace kerf {

std::vector<RecordedAction> recorded_actions_of(std::span<const Action> actions,
                                                const Ledger& ledger) {
  std::vector<RecordedAction> recorded;
  for (const Action& action : actions) {
    if (const auto* bind = std::get_if<action::Bind>(&action)) {
      const Node& node = ledger.node(bind->node);
      RecordedAction& record =
          recorded.emplace_back(RecordedAction{RecordedAction::Kind::kBind, bind->pod, node.name});
      for (const GpuAllocation& allocation : bind->gpus) {
        record.gpu_uuids.push_back(device_id_of(node, allocation));
      }
    } else if (const auto* evict = std::get_if<action::Evict>(&action)) {
      recorded.push_back({RecordedAction::Kind::kEvict, evict->pod});
    } else if (const auto* release = std::get_if<action::Release>(&action)) {
      recorded.push_back({RecordedAction::Kind::kRelease, release->pod});
    }
  }
  return recorded;
}

}  // namespace kerf
