# What the paper's five benchmarks share. Each paper/… recipe extends it.
method: mage
model: {path: Qwen/Qwen3-4B, thinking: true}
episodes: {attempts: 3, retry: same, stop_on_success: true}
rollout: {actions: text, temperature: 1.0, max_prompt_tokens: 4096}
optimizer: {name: grpo, learning_rate: 1e-6, minibatch: 64, entropy_bonus: 0.001}
train: {steps: 150, groups: 16}
eval: {tasks: 128, temperature: 0.7, top_p: 0.8, top_k: 20}
