// oneDNN's LSTM primitive, a layer at a time. The weights are new in each call, so it reorders them
// in each, as cpu-tuned packs them. It needs -ldnnl.
#include <dnnl.hpp>
#include <kerneldb/call.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

class OneDnnLstm {
 public:
  explicit OneDnnLstm(const kerneldb::Call& call)
      : batch_(call.Size("batch_size")),
        steps_(call.Size("sequence_length")),
        hidden_(call.Size("hidden_size")) {
    for (int64_t layer = 0; layer < call.Size("num_layers"); ++layer) {
      layers_.push_back(Plan(layer == 0 ? call.Size("input_size") : hidden_));
    }
  }

  void Run(const kerneldb::Call& call) {
    dnnl::memory below =
        Wrap(Describe({steps_, batch_, call.Size("input_size")}, Tag::ntc), call.Input("x").data);
    Reorder(below, layers_.front().input);
    below = layers_.front().input;
    for (size_t i = 0; i < layers_.size(); ++i) {
      Layer& layer = layers_[i];
      const auto weight = [&](const std::string& name) {
        return call.Input("lstm." + name + "_l" + std::to_string(i)).data;
      };
      Reorder(Wrap(Weights(layer.inputs, Tag::ldgoi), weight("weight_ih")), layer.input_weights);
      Reorder(Wrap(Weights(hidden_, Tag::ldgoi), weight("weight_hh")), layer.recurrent_weights);
      std::transform(weight("bias_ih"), weight("bias_ih") + 4 * hidden_, weight("bias_hh"),
                     static_cast<float*>(layer.bias.get_data_handle()), std::plus());
      const size_t state = i * batch_ * hidden_;
      layer.lstm.execute(stream_,
                         {{DNNL_ARG_SRC_LAYER, below},
                          {DNNL_ARG_SRC_ITER, Wrap(State(), call.Input("h0").data + state)},
                          {DNNL_ARG_SRC_ITER_C, Wrap(State(), call.Input("c0").data + state)},
                          {DNNL_ARG_WEIGHTS_LAYER, layer.input_weights},
                          {DNNL_ARG_WEIGHTS_ITER, layer.recurrent_weights},
                          {DNNL_ARG_BIAS, layer.bias},
                          {DNNL_ARG_DST_LAYER, layer.output},
                          {DNNL_ARG_DST_ITER, layer.last_hidden},
                          {DNNL_ARG_DST_ITER_C, Wrap(State(), call.Output("out").data + state)},
                          {DNNL_ARG_SCRATCHPAD, layer.scratch}});
      below = layer.output;
    }
    stream_.wait();
  }

 private:
  using Tag = dnnl::memory::format_tag;
  using Description = dnnl::memory::desc;

  struct Layer {
    int64_t inputs;
    dnnl::lstm_forward lstm;
    dnnl::memory input, input_weights, recurrent_weights, bias, output, last_hidden, scratch;
  };

  static Description Describe(const dnnl::memory::dims& shape, Tag tag) {
    return {shape, dnnl::memory::data_type::f32, tag};
  }
  Description State() const { return Describe({1, 1, batch_, hidden_}, Tag::ldnc); }
  Description Weights(int64_t inputs, Tag tag) const {
    return Describe({1, 1, inputs, 4, hidden_}, tag);
  }
  dnnl::memory Wrap(const Description& description, const float* data) const {
    return {description, engine_, const_cast<float*>(data)};
  }
  void Reorder(dnnl::memory from, dnnl::memory& to) {
    dnnl::reorder(from, to).execute(stream_, from, to);
  }

  Layer Plan(int64_t inputs) const {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    const dnnl::lstm_forward::primitive_desc plan(
        {dnnl::prop_kind::forward_inference, dnnl::rnn_direction::unidirectional_left2right,
         Describe({steps_, batch_, inputs}, Tag::tnc), State(), State(), Weights(inputs, Tag::any),
         Weights(hidden_, Tag::any), Describe({1, 1, 4, hidden_}, Tag::ldgo),
         Describe({steps_, batch_, hidden_}, Tag::tnc), State(), State()},
        attributes, engine_);
    return {inputs,
            dnnl::lstm_forward(plan),
            {plan.src_layer_desc(), engine_},
            {plan.weights_layer_desc(), engine_},
            {plan.weights_iter_desc(), engine_},
            {plan.bias_desc(), engine_},
            {plan.dst_layer_desc(), engine_},
            {State(), engine_},
            {plan.scratchpad_desc(), engine_}};
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  int64_t batch_, steps_, hidden_;
  std::vector<Layer> layers_;
};

KERNELDB_KERNEL(OneDnnLstm)
