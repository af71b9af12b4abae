// Paddle 3 shows its op signatures and their ProgramDesc names only to C++. This hands them to Python as words.
#include <string>
#include <tuple>
#include <vector>

#include "paddle/fluid/ir_adaptor/translator/op_compat_info.h"
#include "paddle/fluid/pir/dialect/operator/utils/op_yaml_info_util.h"

namespace dialect = paddle::dialect;
using Signature = std::tuple<std::vector<dialect::OpInputInfo>, std::vector<dialect::OpAttributeInfo>,
                             std::vector<dialect::OpOutputInfo>, dialect::OpRunTimeInfo, std::string>;
using Sink = void (*)(const char* fact);

template <typename... Words>
static void tell(Sink sink, const Words&... words) {
  sink(((std::string(words) + "\t") + ...).c_str());
}

static const char* mark(bool holds, const char* text) { return holds ? text : ""; }

extern "C" void tell_signature(Signature (*get)(), Sink sink) {
  // Never freed: the destructors of these types are not exported.
  const auto& [operands, attributes, results, kernel, name] = *new Signature(get());
  tell(sink, "name", name);
  tell(sink, "kernel", kernel.kernel_func);
  for (const auto& operand : operands)
    tell(sink, "operand", operand.name, operand.type_name, mark(operand.optional, "?"));
  for (const auto& attribute : attributes) tell(sink, "attribute", attribute.name, attribute.type_name);
  for (const auto& result : results) tell(sink, "result", result.name, result.type_name);
  for (const auto& [result, operand] : kernel.inplace) tell(sink, "overwrites", result, operand);
}

extern "C" void tell_old_names(paddle::translator::OpNameNormalizer* names, Sink sink) {
  for (const auto& [old_op, op] : names->GetOpNameMappings()) tell(sink, "op", old_op, op);
  for (const auto& [old_op, arguments] : names->GetOpArgNameMappings())
    for (const auto& [name, old_name] : arguments) tell(sink, "argument", old_op, name, old_name);
  for (const auto& [old_op, attributes] : names->GetOpMutableAttributeInfos())
    for (const auto& [name, slots] : attributes)
      for (const auto& slot : slots) tell(sink, "slot", old_op, name, slot);
}
