/* The layers of the built-in models. Each function returns a model that is not yet compiled. */
#ifndef BERTH_CLI_COMMON_NETWORKS_H
#define BERTH_CLI_COMMON_NETWORKS_H

#include "berth/berth.h"

berth_model *build_mlp_small(berth_context *context, berth_shape input);
berth_model *build_tabular(berth_context *context, berth_shape input);
berth_model *build_cnn_small(berth_context *context, berth_shape input);
berth_model *build_mlp_deep(berth_context *context, berth_shape input);
berth_model *build_mlp_wide(berth_context *context, berth_shape input);
berth_model *build_cnn_medium(berth_context *context, berth_shape input);
berth_model *build_squeezenet(berth_context *context, berth_shape input);
berth_model *build_vgg13(berth_context *context, berth_shape input);
berth_model *build_vgg19(berth_context *context, berth_shape input);
berth_model *build_resnet50(berth_context *context, berth_shape input);
berth_model *build_lstm_small(berth_context *context, berth_shape input);
berth_model *build_transformer_small(berth_context *context, berth_shape input);

#endif
