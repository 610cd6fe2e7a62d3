/* Compiles a session's model: a flag comes first, then the built-in model's or the file's own. */
#include <string.h>

#include "base/text.h"
#include "cli/model/session.h"

static bool has_loss(const berth_model *model) {
    bool found = false;
    for (size_t o = 0; o < berth_model_output_count(model); o++) {
        const berth_objectives *goals = berth_model_objectives(model, o);
        found |= goals != NULL && goals->loss != NULL;
    }
    return found;
}

/* The metrics that an output has by now are the file's, and may want other targets than `loss`. */
static outcome set_loss(const session *self, size_t output, berth_config *loss) {
    static const char clash[] = "the metric ";
    double weight = self->sized != NOT_SIZED ? sized_loss_weight(loss, &self->outline) : 1;
    berth_status status = berth_model_set_loss(self->model, output, loss, weight);
    const char *message = berth_error_message(self->context);
    if (status == BERTH_ERROR_ARGUMENT && strncmp(message, clash, strlen(clash)) == 0) {
        return BAD_INPUT("%s; that metric is the file's own, and --metrics replaces it", message);
    }
    return check(self->context, status);
}

/* Left to itself, the library takes logits from an output unless that gives probabilities. */
static void choose_logits(const session *self, size_t output, berth_config *crossentropy) {
    if (self->no_from_logits) {
        berth_set_flag(crossentropy, "from_logits", false);
    } else if (self->from_logits && berth_model_gives_probabilities(self->model, output)) {
        warn(self, "the output %s has a softmax or sigmoid, so --from-logits does not apply to it",
             berth_model_output_name(self->model, output));
    }
}

static outcome set_losses(session *self) {
    if (self->from_logits && self->no_from_logits) {
        return BAD_INPUT("give either --from-logits or --no-from-logits, not both");
    }
    const char *chosen =
        self->from_logits ? "--from-logits" : (self->no_from_logits ? "--no-from-logits" : NULL);
    if (self->loss == NULL && chosen != NULL) {
        return BAD_INPUT("%s goes with --loss", chosen);
    }
    if (self->loss == NULL && self->sized != NOT_SIZED) {
        return set_loss(self, 0, sized_loss(&self->outline));
    }
    if (self->loss == NULL) {
        return self->built_in == NULL
                   ? EXIT_DONE
                   : check(self->context,
                           berth_model_set_loss(self->model, 0, self->built_in->loss(), 1));
    }
    word_list names = {0};
    STEP(split_commas("--loss", self->loss, &names));
    size_t outputs = berth_model_output_count(self->model);
    if (names.count != 1 && names.count != outputs) {
        return BAD_INPUT("--loss lists %zu losses, but the model has %zu output%s", names.count,
                         outputs, outputs == 1 ? "" : "s");
    }
    bool has_crossentropy = false;
    for (size_t o = 0; o < outputs; o++) {
        berth_config *loss = berth_config_from_class(names.items[o % names.count]);
        if (berth_config_find(loss, "from_logits") != NULL) {
            has_crossentropy = true;
            choose_logits(self, o, loss);
        }
        STEP(set_loss(self, o, loss));
    }
    return has_crossentropy || chosen == NULL
               ? EXIT_DONE
               : BAD_INPUT("%s needs a cross-entropy among the losses", chosen);
}

static outcome add_metric(const session *self, const char *name) {
    berth_config *metric = berth_set_text(berth_config_from_class(name), "name", name);
    return check(self->context, berth_model_add_metric(self->model, BERTH_EVERY_OUTPUT, metric));
}

static outcome set_metrics(session *self) {
    if (self->metrics == NULL && self->sized != NOT_SIZED) {
        return check(self->context, add_sized_metric(self->model, &self->outline));
    }
    if (self->metrics == NULL) {
        return self->built_in == NULL
                   ? EXIT_DONE
                   : check(self->context,
                           berth_model_add_metric(self->model, 0, self->built_in->metric()));
    }
    word_list names = {0};
    if (strcmp(self->metrics, "none") != 0) {
        STEP(split_commas("--metrics", self->metrics, &names));
    }
    for (size_t i = 0; i < names.count; i++) {
        STEP(add_metric(self, names.items[i]));
    }
    return EXIT_DONE;
}

static berth_config *choose_optimizer(const session *self) {
    if (self->optimizer != NULL) {
        return berth_config_from_class(self->optimizer);
    }
    if (!names_file(self)) {
        return self->built_in != NULL ? self->built_in->optimizer() : sized_optimizer();
    }
    warn(self, "%s has no optimizer, so rmsprop is used, as in Keras; --optimizer names another",
         self->arguments.items[0]);
    return berth_config_from_class("rmsprop");
}

static outcome set_optimizer(const session *self) {
    if (berth_model_optimizer(self->model) == NULL) {
        STEP(check(self->context, berth_model_set_optimizer(self->model, choose_optimizer(self))));
    }
    berth_optimizer *optimizer = berth_model_optimizer(self->model);
    const char *own = berth_config_class(berth_optimizer_config(optimizer));
    if (self->resumed != NULL && self->optimizer != NULL &&
        !bt_same_in_any_case(self->optimizer, own)) {
        return BAD_INPUT("%s was trained with %s, so it cannot be resumed with %s", self->resumed,
                         own, self->optimizer);
    }
    if (isnan(self->learning_rate) || resumes_own_rate(self)) {
        return EXIT_DONE;
    }
    if (berth_config_find(berth_optimizer_config(optimizer), "learning_rate")->config != NULL) {
        return BAD_INPUT("the file's learning rate follows a schedule; to replace it, give "
                         "--optimizer as well as --learning-rate");
    }
    return check(self->context, berth_optimizer_set_learning_rate(optimizer, self->learning_rate));
}

outcome apply_training_flags(session *self, model_use use) {
    /* A checkpoint keeps its own, which are then compared with those that the flags give. */
    STEP(self->resumed == NULL ? set_losses(self) : EXIT_DONE);
    STEP(self->resumed == NULL ? set_metrics(self) : EXIT_DONE);
    if (has_loss(self->model)) {
        return use == USE_EVALUATE ? EXIT_DONE : set_optimizer(self);
    }
    if (use == USE_DESCRIBE && self->optimizer == NULL && isnan(self->learning_rate)) {
        return EXIT_DONE;
    }
    return BAD_INPUT("%s has no loss; name one, as in --loss mse", self->arguments.items[0]);
}
