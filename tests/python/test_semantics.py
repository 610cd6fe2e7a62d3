"""What a traced step could silently get wrong: state, branches, gradients at edges, and threads."""

import concurrent.futures
import multiprocessing
import unittest

import keras_berth

# isort: split
import keras
import numpy as np
from keras import layers, ops

X = np.random.default_rng(0).normal(size=(256, 4)).astype("float32")


def setUpModule():
    keras_berth.set_device("cpu")


def compiled(*parts, rate=0.1, **options):
    keras.utils.set_random_seed(0)
    model = keras.Sequential(list(parts))
    model.compile(keras.optimizers.SGD(rate), "mse", **options)
    return model


class Scale(layers.Layer):
    def __init__(self, function=ops.multiply):
        super().__init__()
        self.function = function

    def build(self, shape):
        self.factor = self.add_weight((), "zeros")
        self.factor.assign(1.0)

    def call(self, x):
        return self.function(x, self.factor)


class StateTest(unittest.TestCase):
    def test_what_building_assigns_is_not_assigned_again(self):
        model = compiled(Scale())
        model.predict_on_batch(X)
        model.fit(X, 5 * X, epochs=9, verbose=0)
        np.testing.assert_allclose(model.predict_on_batch(X), 5 * X, rtol=1e-3)

    def test_a_model_with_no_call_builds_its_optimizer_in_its_first_step(self):
        class Own(keras.Model):
            def train_step(self, x):
                self.rule.apply(ops.grad(lambda w: ops.mean((x - w[0]) ** 2))([self.w]), [self.w])
                return {}

        for batch_size in (3, 50):
            results = []
            for builds in (False, True):
                model = Own()
                model.w = keras.Variable(np.ones(4, "float32"))
                model.rule = keras.optimizers.ScheduleFreeAdamW(0.01)
                if builds:
                    model.rule.build([model.w])
                model.compile()
                model.fit(X, batch_size=batch_size, shuffle=False, verbose=0)
                results.append(model.w.numpy())
            np.testing.assert_allclose(*results, rtol=1e-6)

    def test_a_callback_may_change_the_arrays(self):
        y = np.zeros((256, 4))
        change = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: y.fill(3))
        history = compiled(Scale(), rate=0.0).fit(0 * X, y, 2, 2, 0, [change]).history
        self.assertEqual(history["loss"], [0, 9])

    def test_a_subclass_of_a_checkpoint_sees_each_batch(self):
        seen = []

        class Watcher(keras.callbacks.ModelCheckpoint):
            def on_train_batch_end(self, batch, logs):
                seen.append(batch)

            def on_epoch_end(self, epoch, logs):
                pass

        compiled(Scale()).fit(X, X, 2, verbose=0, callbacks=[Watcher("unused.keras")])
        self.assertEqual(seen, list(range(128)))

    def test_a_swap_through_a_view_swaps(self):
        class Swap(layers.Layer):
            def build(self, shape):
                self.pair = [self.add_weight((4,), name) for name in ("zeros", "ones")]

            def call(self, x):
                first, second = (ops.einsum("i->i", each) for each in self.pair)
                self.pair[0].assign(second)
                self.pair[1].assign(first)
                return x

        (swap := Swap()).build(None)
        compiled(swap).predict_on_batch(X)
        np.testing.assert_array_equal(swap.get_weights(), [[1] * 4, [0] * 4])


class GradientTest(unittest.TestCase):
    def test_a_weight_that_its_layer_assigns_still_learns_in_both_modes(self):
        def constrained():
            keras.utils.set_random_seed(0)
            return layers.SpectralNormalization(layers.Dense(4))

        losses = [
            compiled(keras.Input((4,)), constrained(), run_eagerly=eager)
            .fit(X, X, epochs=3, shuffle=False, verbose=0)
            .history["loss"]
            for eager in (False, True)
        ]
        np.testing.assert_allclose(*losses, rtol=1e-4)
        self.assertLess(losses[0][-1], losses[0][0] / 2)

    def test_a_branch_that_is_not_taken_gives_no_nan(self):
        def guarded(x, factor):
            return x * ops.cond(factor > 2, lambda: ops.sqrt(factor - 2), lambda: factor * 1)

        model = compiled(keras.Input((4,)), Scale(guarded))
        model.train_on_batch(np.ones((1, 4)), np.zeros((1, 4)))
        self.assertAlmostEqual(float(model.weights[0]), 0.8)

    def test_kinks_have_the_gradients_of_jax(self):
        functions = (ops.leaky_relu, ops.abs, ops.relu, lambda x: ops.clip(x, 0, 1))
        self.assertEqual([float(ops.grad(f)(ops.zeros(()))) for f in functions], [1, 1, 0, 0.5])

    def test_a_custom_gradient_takes_keywords_and_refuses_what_it_would_lose(self):
        rounded = ops.custom_gradient(lambda x: (ops.round(x), lambda upstream: upstream))
        self.assertEqual(float(ops.grad(lambda x: rounded(x=x))(ops.ones(()))), 1)
        with self.assertRaisesRegex(ValueError, "not among its positional arguments"):
            ops.grad(lambda w: ops.custom_gradient(lambda x: (x * w, abs))(2.0))(ops.ones(()))
        with self.assertRaisesRegex(keras_berth.UnsupportedError, "custom_gradient"):
            ops.grad(ops.grad(rounded))(ops.ones(()))

    def test_a_loss_from_outside_the_function_draws_a_warning(self):
        with self.assertWarnsRegex(UserWarning, "gradients are all 0"):
            ops.grad(lambda _: ops.ones(()))(ops.ones(2))


class ValueTest(unittest.TestCase):
    def test_a_negative_label_pads_and_a_large_one_draws_a_warning(self):
        model = keras.Sequential([layers.Dense(2, "softmax", kernel_initializer="zeros")])
        model.compile("sgd", "sparse_categorical_crossentropy")
        self.assertAlmostEqual(model.test_on_batch(X[:2], np.array([-1, 1])), np.log(2) / 2, 6)
        with self.assertWarnsRegex(UserWarning, "a label .* too large"):
            model.fit(X[:2], np.array([2, 1]), verbose=0)

    def test_uint32_has_no_sign(self):
        a = np.array([4_000_000_000, 5, 2**31, 2**32 - 1], "uint32")
        b = np.array([7, 3_000_000_000, 2**31, 1], "uint32")
        for name in ("maximum", "minimum", "floor_divide", "mod"):
            np.testing.assert_array_equal(getattr(ops, name)(a, b), getattr(np, name)(a, b), name)
        for name in ("max", "min", "argmax", "argmin", "sort"):
            np.testing.assert_array_equal(getattr(ops, name)(a), getattr(np, name)(a), name)
        np.testing.assert_array_equal(ops.right_shift(a, b % 4), a >> b % 4)

    def test_numpy_reduces_a_tensor(self):
        for reduce in (np.sum, np.amax, np.mean, np.std, np.any, np.argmax):
            np.testing.assert_allclose(reduce(ops.array(X), axis=1), reduce(X, axis=1), atol=1e-6)


class Noise(keras.utils.PyDataset):
    noise = layers.GaussianNoise(1.0)

    def __len__(self):
        return 6

    def __getitem__(self, i):
        noise = np.array(self.noise(np.zeros((2, 4)), training=True))
        return 0 * noise, np.full((2, 4), i)


class ThreadTest(unittest.TestCase):
    def test_threads_that_predict_get_their_own_results(self):
        model = compiled(keras.Input((4,)), Scale())
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            results = list(pool.map(model.predict_on_batch, np.tile(X[:, None], (8, 1, 1))))
        np.testing.assert_array_equal(np.concatenate(results), np.tile(X, (8, 1)))

    def test_a_generator_finds_the_weights_after_the_step_before(self):
        model, seen = compiled(keras.Input((4,)), layers.Dense(900), layers.Dense(4), rate=0.0), []

        def batches():
            while True:
                seen.append(int(model.optimizer.iterations))
                yield X, X

        model.fit(batches(), steps_per_epoch=200, shuffle=False, verbose=0)
        self.assertEqual(seen[-150:], list(range(seen[-1] - 149, seen[-1] + 1)))

    def test_workers_run_ops_and_keep_their_order(self):
        for processes in (False, True):
            losses = []
            note = keras.callbacks.LambdaCallback(
                on_train_batch_end=lambda _, logs, losses=losses: losses.append(logs["loss"])
            )
            data = Noise(workers=2, use_multiprocessing=processes)
            compiled(Scale()).fit(data, epochs=3, shuffle=False, verbose=0, callbacks=[note])
            np.testing.assert_allclose(losses[:6], np.cumsum(np.arange(6) ** 2) / np.arange(1, 7))

    def test_a_forked_process_is_told_that_it_cannot_use_its_parents_model(self):
        model = compiled(keras.Input((4,)), layers.Dense(100))
        fork = multiprocessing.get_context("fork")
        messages = fork.SimpleQueue()

        def predict():
            with self.assertRaises(RuntimeError) as caught:
                model.predict_on_batch(X)
            messages.put(str(caught.exception))

        (child := fork.Process(target=predict)).start()
        child.join()
        self.assertEqual(child.exitcode, 0)
        self.assertIn("before this process was forked", messages.get())
