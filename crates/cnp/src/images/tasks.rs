//! Images as a supply of tasks.

use std::cmp::Reverse;

use nn::Rng;
use rand::RngExt;
use rand::seq::{SliceRandom, index};

use super::Images;
use crate::task::few_or_many;
use crate::{Result, Task, TaskSource};

impl Images {
    /// The tasks of Garnelo et al. (2018): 1 to `most` random pixels, each number equally often.
    pub fn even_tasks(&self, most: usize) -> impl TaskSource {
        EvenTasks { images: self, most: most.clamp(1, self.largest()[0]) }
    }
}

impl TaskSource for Images {
    fn draw(&self, rng: &mut Rng) -> Result<Task> {
        let ([height, width, _], [most, targets]) = (self.shape(), self.largest());
        let mut chosen = index::sample(rng, height * width, most + targets).into_vec();
        let mut context = few_or_many(most, rng);
        if rng.random_bool(0.1) {
            // A mask hides whole regions, which random pixels never do.
            let centre = [height, width].map(|size| rng.random_range(0..size));
            let distance = |pixel: usize| {
                (pixel / width).abs_diff(centre[0]).max((pixel % width).abs_diff(centre[1]))
            };
            chosen.sort_by_cached_key(|&pixel| Reverse(distance(pixel)));
            context = rng.random_range(most / 3..=most);
            chosen[context..].shuffle(rng);
        }
        Ok(self.task(rng.random_range(0..self.count()), &chosen[..context + targets], context))
    }

    fn largest(&self) -> [usize; 2] {
        let pixels = self.shape()[0] * self.shape()[1];
        let targets = (pixels / 8).clamp(1, 128);
        [(pixels - targets).min(896), targets]
    }

    fn functions(&self) -> Option<usize> {
        Some(self.count())
    }

    fn image_size(&self) -> Option<[usize; 2]> {
        Some([self.shape()[0], self.shape()[1]])
    }
}

struct EvenTasks<'a> {
    images: &'a Images,
    most: usize,
}

impl TaskSource for EvenTasks<'_> {
    fn draw(&self, rng: &mut Rng) -> Result<Task> {
        let ([height, width, _], context) = (self.images.shape(), rng.random_range(1..=self.most));
        let chosen = index::sample(rng, height * width, context + self.largest()[1]).into_vec();
        Ok(self.images.task(rng.random_range(0..self.images.count()), &chosen, context))
    }

    fn largest(&self) -> [usize; 2] {
        [self.most, self.images.largest()[1]]
    }

    fn image_size(&self) -> Option<[usize; 2]> {
        self.images.image_size()
    }
}
