/* What the layers of sequences, images and volumes share. Their functions see channels last, and a
 * class's variant is its number of dimensions. All three run on the ops for images. */
#ifndef BERTH_MODEL_LAYERS_IMAGES_IMAGES_H
#define BERTH_MODEL_LAYERS_IMAGES_IMAGES_H

#include "model/layers/layer.h"

/* The most entries in a table of places that is made on the host. Far above real use. */
enum { MAX_PLACES = 1 << 24 };

static inline int layer_dimensions(const layer_call *call) {
    return (int)call->config->class->variant;
}

/* windows.c */

/* Each pair is vertical, then horizontal. */
typedef struct {
    int64_t size[2];
    int64_t output_padding[2];
    berth_window_options options;
} layer_window;

/* A layer's window over the height and the width, and that over a volume's depth as a height. */
layer_window bt_layer_window(const layer_call *call, const char *size_option);
layer_window bt_depth_window(const layer_call *call, const char *size_option);

/* A sequence is an image one pixel high, and each slice of a volume is an image of its own. */
berth_tensor *bt_as_images(berth_graph *graph, berth_tensor *x);
berth_tensor *bt_from_images(layer_call *call, berth_tensor *images);

/* Volumes as images whose height is their depth, and back again to slices like those of `like`. */
berth_tensor *bt_depth_as_height(berth_graph *graph, berth_tensor *volumes);
berth_tensor *bt_height_as_depth(berth_graph *graph, berth_tensor *images,
                                 const berth_tensor *like);

extern const char *const bt_padding_names[];

/* The options of every layer that Keras has for preprocessing images. */
extern const option bt_image_options[];

/* volumes.c: the ops for images, with a further first axis in the kernel and in the samples. */

berth_tensor *bt_conv3d(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                        berth_tensor *bias, const layer_window *depth, const layer_window *plane);

/* `sizes` are the result's depth, height and width. */
berth_tensor *bt_conv3d_transpose(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                                  const int64_t sizes[3], const layer_window *depth,
                                  const layer_window *plane);

/* filters.c */

typedef enum {
    RESIZE_NEAREST = BERTH_INTERPOLATION_NEAREST,
    RESIZE_BILINEAR = BERTH_INTERPOLATION_BILINEAR,
    RESIZE_BICUBIC,
    RESIZE_LANCZOS3,
    RESIZE_LANCZOS5,
    RESIZE_AREA
} resize_method;

extern const char *const bt_resize_method_names[];

typedef struct {
    int64_t height;
    int64_t width;
} image_size;

static inline image_size size_of_images(const berth_tensor *x) {
    return (image_size){x->type.shape.dims[1], x->type.shape.dims[2]};
}

/* TensorFlow's `image.resize`. */
berth_tensor *bt_resize(berth_graph *graph, berth_tensor *x, image_size size, resize_method method,
                        bool antialias);

#endif
